package slurmcli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/slurm/getopt"
)

const sacctOptions = `account|accounts/A= allclusters/L allocations/X allusers/a array brief/b
	clusters|cluster/M= completion/c
	constraints/C= delimiter= duplicates/D endtime/E= federation format|fields/o= gid|group/g= help/h helpformat/e jobs/j= json
	local long/l name= ncpus/I= nnodes/i= noconvert nodelist/N= noheader/n parsable/p parsable2/P partition/r= qos/q=
	starttime/S= state/s= truncate/T units= usage user|uid/u= verbose/v version/V wckey|wckeys/W= yaml`

func (c *command) sacct(ctx context.Context, args []string) error {
	f, _, operands, err := c.parse(getopt.NewSpec(sacctOptions), args, true)
	if err != nil {
		return err
	}
	if err := c.refuse(f, "json", "yaml", "constraints", "ncpus", "nnodes", "gid", "truncate"); err != nil {
		return err
	}
	if len(operands) > 0 {
		return c.errorf("Unknown arguments: %s", strings.Join(operands, " "))
	}
	if f.has("helpformat") {
		for _, field := range accountFields() {
			c.println(field.title)
		}
		return nil
	}
	if f.has("duplicates") {
		c.warnf("--duplicates is ignored: `hecate show` lists a job's earlier attempts")
	}
	columns, err := c.accountColumns(f)
	if err != nil {
		return err
	}
	entries, err := c.accounted(ctx, f)
	if err == nil {
		c.printAccounts(f, columns, entries)
	}
	return err
}

// accounted returns the lines of sacct.
func (c *command) accounted(ctx context.Context, f flags) (entries []entry, err error) {
	ids, bad := parseIDs(f.list("jobs"))
	if bad != "" {
		return nil, failure{"sacct: fatal: Bad job/step specified: " + bad, 1}
	}
	states, bad := parseStates(f.list("state"))
	if bad != "" {
		return nil, failure{"sacct: fatal: Unknown job state specified: " + bad, 1}
	}
	from, to, err := window(f)
	if err != nil {
		return nil, err
	}
	query := clientapi.RecordQuery{Refs: ids.refs, Names: f.list("name"), Ended: max(0, time.Since(from))}
	records, err := c.records(ctx, query)
	if err == nil {
		records, err = c.filter(f, ids.narrow(records))
	}
	if f.has("array") {
		records = oneByOne(records)
	}
	unit := strings.ToUpper(f.last("units"))
	for _, r := range records {
		if len(states) > 0 && !slices.Contains(states, r.finalState()) || !to.IsZero() && r.Submitted.After(to) {
			continue
		}
		step := ids.steps[r.Ref]
		if step == "" {
			entries = append(entries, entry{r, false, unit})
		}
		if !f.has("allocations") && !r.Started.IsZero() && (step == "" || step == "batch") {
			entries = append(entries, entry{r, true, unit})
		}
	}
	return entries, err
}

// window returns the period that sacct covers. Either end may be zero.
func window(f flags) (from, to time.Time, err error) {
	start := "today"
	if f.has("state") {
		start = "now"
	}
	for end, value := range map[*time.Time]string{&from: cmp.Or(f.last("starttime"), start), &to: f.last("endtime")} {
		var ok bool
		if *end, ok = parseTime(value, time.Now()); value == "" {
			*end = time.Time{}
		} else if !ok {
			return from, to, failure{"Invalid time specification (pos=0): " + value, 1}
		}
	}
	if f.has("jobs") && !f.has("starttime") {
		from = time.Time{}
	}
	if strings.EqualFold(f.last("endtime"), "now") { // the queue's clock may be ahead of this one
		to = time.Time{}
	}
	return from, to, nil
}

func (c *command) accountColumns(f flags) (columns []accountField, err error) {
	format := strings.Join(f["format"], ",")
	switch {
	case f.has("brief"):
		format = "jobid,state,exitcode," + format
	case f.has("long"):
		format = "jobid,jobidraw,jobname,partition,maxrss,ntasks,alloccpus,elapsed,state,exitcode,reqmem,reqtres,alloctres," +
			format
	}
	format = cmp.Or(format, os.Getenv("SACCT_FORMAT"), "jobid,jobname,partition,account,alloccpus,state,exitcode")
	for _, item := range strings.FieldsFunc(format, func(r rune) bool { return r == ',' || r == ' ' }) {
		name, width, _ := strings.Cut(item, "%")
		if strings.EqualFold(name, "all") {
			columns = append(columns, accountFields()...)
			continue
		}
		i := slices.IndexFunc(accountFields(), func(field accountField) bool { return strings.EqualFold(field.title, name) })
		if i < 0 { // it may be abbreviated
			i = slices.IndexFunc(accountFields(), func(field accountField) bool {
				return name != "" && strings.HasPrefix(strings.ToLower(field.title), strings.ToLower(name))
			})
		}
		if i < 0 {
			return nil, c.errorf("Invalid field requested: %q", name)
		}
		column := accountFields()[i]
		if n, _ := strconv.ParseInt(width, 10, 16); n != 0 {
			column.width = int(n)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func (c *command) printAccounts(f flags, columns []accountField, entries []entry) {
	parsable, delimiter := f.has("parsable") || f.has("parsable2"), cmp.Or(f.last("delimiter"), "|")
	printLine := func(valueOf func(accountField) string) {
		var cells []string
		for _, column := range columns {
			value, width := text.Clean(valueOf(column)), max(column.width, -column.width)
			if !parsable && utf8.RuneCountInString(value) > width {
				value = fmt.Sprintf("%.*s+", width-1, value)
			}
			if !parsable {
				value = pad(value, width, column.width > 0) + " "
			}
			cells = append(cells, value)
		}
		switch {
		case !parsable:
			c.println(strings.Join(cells, ""))
		case f.has("parsable2"):
			c.println(strings.Join(cells, delimiter))
		default:
			c.println(strings.Join(cells, delimiter) + delimiter)
		}
	}
	if !f.has("noheader") && parsable {
		printLine(func(column accountField) string { return column.title })
	} else if !f.has("noheader") {
		printLine(func(column accountField) string {
			return fmt.Sprintf("%.*s", max(column.width, -column.width), column.title)
		})
		printLine(func(column accountField) string { return strings.Repeat("-", max(column.width, -column.width)) })
	}
	for _, e := range entries {
		printLine(func(column accountField) string { return column.value(e) })
	}
}

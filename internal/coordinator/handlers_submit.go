package coordinator

import (
	"context"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// slurmTimeout is how long a submitter waits to hear whether Slurm accepts the job.
const slurmTimeout = 5 * time.Second

// submitHandlers answers the calls that add or change jobs, and those that preview such a decision.
type submitHandlers struct {
	loop    *loop
	links   *links
	archive *archive
}

func (h submitHandlers) register(s *wire.Server) {
	clientapi.Submit.Answer(s, h.submit)
	clientapi.Unshared.Answer(s, h.unshared)
	clientapi.Route.Answer(s, h.route)
	clientapi.Retry.Answer(s, h.retry)
	clientapi.Amend.Answer(s, h.amend)
	clientapi.Cancel.Answer(s, h.cancel)
	clientapi.Check.Answer(s, h.checkTable)
}

func (h submitHandlers) submit(ctx context.Context, sub clientapi.Submission) (clientapi.Receipt, error) {
	if err := h.links.prepare(ctx, sub); err != nil {
		return clientapi.Receipt{}, err
	}
	submit := func(s *state.State) (clientapi.Receipt, error) { return s.Admission.Submit(sub) }
	withdraw := func(s *state.State, r clientapi.Receipt) { s.Admission.Withdraw(r.Job.Ref.Job) }
	receipt, err := changeOrUndo(ctx, h.loop, submit, withdraw)
	if err == nil && receipt.Decision.Executor == route.Slurm {
		receipt = h.awaitSlurm(ctx, receipt)
	}
	return receipt, err
}

// awaitSlurm waits briefly for Slurm's answer and updates the receipt, so that the submitter sees a prompt refusal.
func (h submitHandlers) awaitSlurm(ctx context.Context, receipt clientapi.Receipt) clientapi.Receipt {
	id := receipt.Job.Ref.Job
	h.loop.untilOrTimeout(ctx, slurmTimeout, func(s *state.State) bool {
		_, answered := s.Dispatcher.SlurmAnswer(id)
		return answered
	})
	updated, err := ask(ctx, h.loop, func(s *state.State) (updated clientapi.Receipt, err error) {
		updated = receipt
		if refusal, _ := s.Dispatcher.SlurmAnswer(id); refusal != nil {
			updated.Decision = *refusal
		}
		updated.Job, err = s.Views.Job(id.Ref())
		return updated, err
	})
	if err != nil {
		return receipt
	}
	return updated
}

func (h submitHandlers) unshared(ctx context.Context, sub clientapi.Submission) (bool, error) {
	if err := h.links.prepare(ctx, sub); err != nil {
		return false, err
	}
	return ask(ctx, h.loop, func(s *state.State) (bool, error) { return s.Admission.Unshared(sub) })
}

func (h submitHandlers) route(ctx context.Context, sub clientapi.Submission) (clientapi.Receipt, error) {
	if err := h.links.prepare(ctx, sub); err != nil {
		return clientapi.Receipt{}, err
	}
	return ask(ctx, h.loop, func(s *state.State) (clientapi.Receipt, error) { return s.Admission.Preview(sub) })
}

func (h submitHandlers) retry(ctx context.Context, a clientapi.Amendment) (clientapi.Receipt, error) {
	if err := h.prepareAmendment(ctx, a); err != nil {
		return clientapi.Receipt{}, err
	}
	return change(ctx, h.loop, func(s *state.State) (clientapi.Receipt, error) { return s.Admission.Retry(a) })
}

func (h submitHandlers) amend(ctx context.Context, a clientapi.Amendment) (clientapi.Receipt, error) {
	if err := h.prepareAmendment(ctx, a); err != nil {
		return clientapi.Receipt{}, err
	}
	return change(ctx, h.loop, func(s *state.State) (clientapi.Receipt, error) { return s.Admission.Amend(a) })
}

// prepareAmendment is links.prepare for a job as it will be after an amendment.
func (h submitHandlers) prepareAmendment(ctx context.Context, a clientapi.Amendment) error {
	h.archive.loadTasks(ctx, a.Ref)
	sub, err := ask(ctx, h.loop, func(s *state.State) (clientapi.Submission, error) {
		return s.Admission.AsSubmission(a), nil
	})
	if err != nil {
		return err
	}
	return h.links.prepare(ctx, sub)
}

func (h submitHandlers) cancel(ctx context.Context, refs []job.Ref) ([]clientapi.Job, error) {
	h.archive.loadTasks(ctx, refs...)
	return change(ctx, h.loop, func(s *state.State) ([]clientapi.Job, error) { return s.Admission.Cancel(refs) })
}

// checkTable returns warnings about a table, after the nodes have looked for the programs that its types need.
func (h submitHandlers) checkTable(ctx context.Context, file clientapi.TableFile) ([]string, error) {
	table, err := route.ParseTable(file.Path, file.Data)
	if err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	var needs []route.Setting
	for _, jobType := range table.Types {
		for _, need := range jobType.Needs {
			needs = append(needs, route.Setting{Key: "needs", Value: need.String()})
		}
	}
	if err := h.links.prepare(ctx, clientapi.Submission{Flags: needs}); err != nil {
		return nil, err
	}
	return ask(ctx, h.loop, func(s *state.State) ([]string, error) { return s.Views.CheckTable(file.Path, table), nil })
}

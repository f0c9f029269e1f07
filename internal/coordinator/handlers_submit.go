package coordinator

import (
	"cmp"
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
	loop      *loop
	links     *links
	archive   *archive
	transfers *transfers
}

func (h submitHandlers) register(s *wire.Server) {
	clientapi.Submit.Answer(s, h.submit)
	clientapi.Upload.Serve(s, h.transfers.receive)
	clientapi.Witness.Answer(s, h.links.witness)
	clientapi.Unshared.Answer(s, h.unshared)
	clientapi.Route.Answer(s, h.route)
	clientapi.Retry.Answer(s, h.retry)
	clientapi.Variables.Answer(s, h.variables)
	clientapi.Amend.Answer(s, h.amend)
	clientapi.Cancel.Answer(s, h.cancel)
	clientapi.Check.Answer(s, h.checkTable)
}

func (h submitHandlers) submit(ctx context.Context, sub clientapi.Submission) (clientapi.Receipt, error) {
	release, err := h.transfers.pinContent(sub.Files)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	defer release()
	if err := h.links.prepare(ctx, sub); err != nil {
		return clientapi.Receipt{}, err
	}
	p := h.loop.newPin()
	defer p.release()
	if err := cmp.Or(p.addParents(ctx, sub), p.addToken(ctx, sub.Token)); err != nil {
		return clientapi.Receipt{}, err
	}
	type admitted struct {
		clientapi.Receipt
		repeated bool
	}
	submit := func(s *state.State) (admitted, error) {
		if receipt, repeated := s.Admission.Repeated(sub); repeated {
			return admitted{receipt, true}, nil
		}
		receipt, err := s.Admission.Submit(sub)
		if receipt.Decision.Executor == route.Slurm { // for awaitSlurm
			s.Archive.Pin(&p.held, receipt.Job.Ref.Job)
		}
		return admitted{Receipt: receipt}, err
	}
	withdraw := func(s *state.State, a admitted) {
		if !a.repeated {
			s.Admission.Withdraw(a.Job.Ref.Job)
		}
	}
	a, err := changeOrUndo(ctx, h.loop, submit, withdraw)
	switch {
	case err != nil:
	case a.repeated:
		detail, err := jobHandlers{loop: h.loop, archive: h.archive}.show(ctx, a.Job.Ref)
		if err != nil {
			return clientapi.Receipt{}, err
		}
		a.Decision = *detail.Decision
	case a.Decision.Executor == route.Slurm:
		return h.awaitSlurm(ctx, a.Receipt), nil
	}
	return a.Receipt, err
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
	p := h.loop.newPin()
	defer p.release()
	if err := p.addParents(ctx, sub); err != nil {
		return false, err
	}
	return ask(ctx, h.loop, func(s *state.State) (bool, error) { return s.Admission.Unshared(sub) })
}

func (h submitHandlers) route(ctx context.Context, sub clientapi.Submission) (clientapi.Receipt, error) {
	if err := h.links.prepare(ctx, sub); err != nil {
		return clientapi.Receipt{}, err
	}
	p := h.loop.newPin()
	defer p.release()
	if err := p.addParents(ctx, sub); err != nil {
		return clientapi.Receipt{}, err
	}
	return ask(ctx, h.loop, func(s *state.State) (clientapi.Receipt, error) { return s.Admission.Preview(sub) })
}

func (h submitHandlers) retry(ctx context.Context, a clientapi.Amendment) (clientapi.Receipt, error) {
	p := h.loop.newPin()
	defer p.release()
	if err := h.prepareAmendment(ctx, p, a); err != nil {
		return clientapi.Receipt{}, err
	}
	return change(ctx, h.loop, func(s *state.State) (clientapi.Receipt, error) { return s.Admission.Retry(a) })
}

func (h submitHandlers) amend(ctx context.Context, a clientapi.Amendment) (clientapi.Receipt, error) {
	p := h.loop.newPin()
	defer p.release()
	if err := h.prepareAmendment(ctx, p, a); err != nil {
		return clientapi.Receipt{}, err
	}
	return change(ctx, h.loop, func(s *state.State) (clientapi.Receipt, error) { return s.Admission.Amend(a) })
}

func (h submitHandlers) variables(ctx context.Context, a clientapi.Amendment) ([]string, error) {
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, a.Ref); err != nil {
		return nil, err
	}
	return ask(ctx, h.loop, func(s *state.State) ([]string, error) { return s.Admission.Variables(a), nil })
}

// prepareAmendment is links.prepare for a job as it will be after an amendment. It pins the jobs that this concerns.
func (h submitHandlers) prepareAmendment(ctx context.Context, p *pin, a clientapi.Amendment) error {
	if err := p.addRefs(ctx, a.Ref); err != nil {
		return err
	}
	sub, err := ask(ctx, h.loop, func(s *state.State) (clientapi.Submission, error) {
		return s.Admission.AsSubmission(a), nil
	})
	if err != nil {
		return err
	}
	if err := h.links.prepare(ctx, sub); err != nil {
		return err
	}
	return p.addForAmendment(ctx, a)
}

func (h submitHandlers) cancel(ctx context.Context, refs []job.Ref) ([]clientapi.Job, error) {
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, refs...); err != nil {
		return nil, err
	}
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
	return askPinned(ctx, h.loop, parentsIn(table), func(s *state.State) ([]string, error) {
		return s.Views.CheckTable(file.Path, table), nil
	})
}

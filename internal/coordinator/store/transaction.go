package store

import (
	"context"
	"database/sql"
	"errors"

	"hecate/internal/protocol/wire"
)

// writer runs the statements of one transaction. After the first error it does nothing more.
type writer struct {
	ctx context.Context
	tx  *sql.Tx
	err error
	// cached is Store.statements. bound holds the statements that this transaction has used.
	cached, bound map[string]*sql.Stmt
}

// transact calls write in a transaction, and commits unless a statement failed.
func (s *Store) transact(ctx context.Context, write func(*writer)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	w := &writer{ctx: ctx, tx: tx, cached: s.statements, bound: map[string]*sql.Stmt{}}
	write(w)
	if w.err == nil {
		w.err = tx.Commit()
	}
	if w.err != nil {
		_ = tx.Rollback()
		return w.err
	}
	// Statements can be cached only now, because the transaction held the only connection.
	for query := range w.bound {
		if s.statements[query] == nil {
			s.statements[query], _ = s.db.PrepareContext(ctx, query) //nolint:sqlclosecheck // closed with the database
		}
	}
	return nil
}

func (w *writer) exec(query string, args ...any) {
	if w.err == nil && w.bound[query] == nil {
		w.bound[query], w.err = w.prepare(query) //nolint:sqlclosecheck // closed with the transaction
	}
	if w.err == nil {
		_, w.err = w.bound[query].ExecContext(w.ctx, args...)
	}
}

func (w *writer) prepare(query string) (*sql.Stmt, error) {
	if statement := w.cached[query]; statement != nil {
		return w.tx.StmtContext(w.ctx, statement), nil
	}
	return w.tx.PrepareContext(w.ctx, query)
}

// encode returns a record as CBOR. An error fails the transaction.
func encode[T any](w *writer, record T) []byte {
	data, err := wire.Marshal(record)
	w.err = errors.Join(w.err, err)
	return data
}

package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"hecate/internal/protocol/wire"
)

// Reads and commits share the only connection that an exclusive lock allows. So a read is made of short queries, each
// of which visits a bounded number of rows, and a commit that is waiting runs between any two of them. A read of many
// queries may therefore see parts of several commits.

// scanRows is the most rows that one query may visit.
const scanRows = 4096

// query runs a short query, and calls scan for each row until that returns false. scan runs with the connection held.
func (s *Store) query(ctx context.Context, query string, args []any, scan func(*sql.Rows) (more bool, _ error)) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	if err := ctx.Err(); err != nil {
		return s.readError(err)
	}
	// The driver discards a connection whose query was interrupted, and the lock on the file would go with it.
	rows, err := s.db.QueryContext(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return s.readError(err)
	}
	defer rows.Close()
	for more := true; more && err == nil && rows.Next(); {
		more, err = scan(rows)
	}
	if err = cmp.Or(err, rows.Err()); err != nil {
		return s.readError(err)
	}
	return nil
}

// each is query for a caller that wants every row. It scans each row into columns, and then calls visit.
func (s *Store) each(ctx context.Context, query string, args, columns []any, visit func()) error {
	return s.query(ctx, query, args, func(rows *sql.Rows) (bool, error) {
		err := rows.Scan(columns...)
		if err == nil {
			visit()
		}
		return true, err
	})
}

// first scans the first row of a query into columns, and reports whether there is one.
func (s *Store) first(ctx context.Context, query string, args []any, columns ...any) (found bool, err error) {
	err = s.query(ctx, query, args, func(rows *sql.Rows) (bool, error) {
		found = true
		return false, rows.Scan(columns...)
	})
	return found, err
}

// records runs a query that selects one column of CBOR records. It decodes them after it has released the connection.
func records[T any](ctx context.Context, s *Store, query string, args ...any) ([]T, error) {
	var data []byte
	var encoded [][]byte
	if err := s.each(ctx, query, args, []any{&data}, func() { encoded = append(encoded, data) }); err != nil {
		return nil, err
	}
	var all []T
	for _, data := range encoded {
		record, err := decode[T](data)
		if err != nil {
			return nil, s.readError(err)
		}
		all = append(all, record)
	}
	return all, nil
}

func decode[T any](data []byte) (T, error) {
	record, err := wire.Unmarshal[T](data)
	if err != nil {
		err = fmt.Errorf("%w: %w", errBadRecord, err)
	}
	return record, err
}

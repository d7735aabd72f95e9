// Package sqlite holds the same tests for a driver in C and for one in Go.
package sqlite

import (
	"database/sql"
	"path/filepath"
	"sync"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"
	_ "modernc.org/sqlite"
)

type driver struct{ name, options string }

var (
	inC  = driver{"sqlite3", "?_txlock=immediate"}
	inGo = driver{"sqlite", "?_txlock=immediate&_pragma=busy_timeout(5000)"}
)

// want: pass
// runs: 1000
func TestTransactionsInC(t *testing.T) { inC.depositTwice(t, inTransaction) }

// want: pass
// runs: 1000
func TestTransactionsInGo(t *testing.T) { inGo.depositTwice(t, inTransaction) }

// want: assert
func TestNoTransactionInC(t *testing.T) { inC.depositTwice(t, bare) }

// want: assert
func TestNoTransactionInGo(t *testing.T) { inGo.depositTwice(t, bare) }

// want: pass
func TestCurrentTimestamp(t *testing.T) {
	for _, d := range []driver{inC, inGo} {
		now := time.Unix(number(t, d.open(t), `select unixepoch(current_timestamp)`), 0)
		if off := time.Since(now); off.Abs() > 5*time.Second {
			t.Error(d.name, "is off by", off)
		}
	}
}

func (d driver) open(t *testing.T) *sql.DB {
	db, err := sql.Open(d.name, "file:"+filepath.Join(t.TempDir(), "db")+d.options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	if _, err := db.Exec(`create table account (balance integer); insert into account values (0)`); err != nil {
		t.Fatal(err)
	}
	return db
}

func (d driver) depositTwice(t *testing.T, how func(*testing.T, *sql.DB)) {
	db := d.open(t)
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() { how(t, db) })
	}
	wg.Wait()
	if n := number(t, db, `select balance from account`); n != 2 {
		t.Errorf("the balance is %d, want 2", n)
	}
}

func bare(t *testing.T, db *sql.DB) { deposit(t, db) }

func inTransaction(t *testing.T, db *sql.DB) {
	tx, err := db.Begin()
	if err == nil {
		deposit(t, tx)
		err = tx.Commit()
	}
	if err != nil {
		t.Error(err)
	}
}

type querier interface {
	QueryRow(string, ...any) *sql.Row
	Exec(string, ...any) (sql.Result, error)
}

func deposit(t *testing.T, q querier) {
	if _, err := q.Exec(`update account set balance = ?`, number(t, q, `select balance from account`)+1); err != nil {
		t.Error(err)
	}
}

func number(t *testing.T, q querier, query string) (n int64) {
	if err := q.QueryRow(query).Scan(&n); err != nil {
		t.Error(err)
	}
	return n
}

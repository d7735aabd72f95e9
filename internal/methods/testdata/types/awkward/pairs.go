package awkward

// Each of these is sound by itself. Its fault needs two values.

import (
	"log/slog"
	"sync"
)

// Account locks itself and then the other, so two transfers can wait for each other.
type Account struct {
	mu      sync.Mutex
	balance int
}

func (a *Account) Balance() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.balance
}

func (a *Account) Transfer(to *Account) {
	if to == nil || to == a {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	to.mu.Lock()
	defer to.mu.Unlock()
	a.balance--
	to.balance++
}

type Settings struct{ Logger *slog.Logger }

// Club locks itself and then its members. A Member takes the same locks the other way round.
type Club struct {
	mu      sync.Mutex
	members []*Member
	left    int
}

type Member struct {
	mu   sync.Mutex
	club *Club
	gone bool
}

func NewClub(s Settings) *Club {
	s.Logger.Info("open")
	return &Club{}
}

func (c *Club) Join() *Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members = append(c.members, &Member{club: c})
	return c.members[len(c.members)-1]
}

func (c *Club) Dissolve() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.members {
		m.mu.Lock()
		m.gone = true
		m.mu.Unlock()
	}
}

func (m *Member) Leave() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gone = true
	m.club.mu.Lock()
	defer m.club.mu.Unlock()
	m.club.left++
}

package deep

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// The turns lie amid requests, whose dozens of shared objects are all the library's.
func TestHandoversAmidHTTP(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	get := repeat(func() {
		if response, err := server.Client().Get(server.URL); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
	})
	turn := swapper()
	var wg sync.WaitGroup
	for player, requests := range [][3]int{{3, 0, 1}, {0, 2, 0}} {
		wg.Go(func() {
			for i, n := range requests {
				if get(n); turn(int32(2*i+player)) && 2*i+player == 5 {
					t.Error("all five handovers happened")
				}
			}
		})
	}
	wg.Wait()
}

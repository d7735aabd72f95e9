package verdict_test

import "testing"

func TestSameName(t *testing.T) { t.Run("outer", func(t *testing.T) {}) }

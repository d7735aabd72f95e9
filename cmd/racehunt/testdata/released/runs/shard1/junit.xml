<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="racehunt" tests="1" failures="1" errors="0" skipped="0" time="0.114">
  <testsuite name="example.com/released" tests="1" failures="1" errors="0" skipped="0" time="0.036">
    <testcase name="TestLostUpdate" classname="example.com/released" time="0.036" file="cmd/racehunt/testdata/released/released_test.go" line="23">
      <failure message="an update was lost" type="assert">assert: an update was lost&#xA;func1#2 loaded n (released_test.go:23) after func1#1 loaded n (released_test.go:23) and before it stored to n (released_test.go:23)&#xA;at released_test.go:23; first seen in schedule 4&#xA;racehunt replay runs/shard1/findings/TestLostUpdate-assert-7bff5e62/replay.json&#xA;</failure>
      <system-out>2 schedules, 9 cross-goroutine orders, not saturated</system-out>
    </testcase>
  </testsuite>
</testsuites>

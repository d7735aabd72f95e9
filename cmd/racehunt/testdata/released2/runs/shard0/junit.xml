<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="racehunt" tests="2" failures="1" errors="0" time="0.198">
  <testsuite name="example.com/released" tests="2" failures="1" errors="0" time="0.023" skipped="0">
    <testcase name="TestLostUpdate" classname="example.com/released" time="0.023">
      <failure message="an update was lost" type="assert">assert: an update was lost&#xA;goroutine#1 from released_test.go:20 and goroutine#2 from released_test.go:20 both loaded n (released_test.go:20) before goroutine#1 from released_test.go:20 stored to n (released_test.go:20)&#xA;at released_test.go:20; first seen in schedule 5&#xA;racehunt replay runs/shard0/findings/TestLostUpdate-assert-6e2bb69b/replay.json&#xA;</failure>
      <system-out>3 schedules, 10 cross-goroutine orders, not saturated</system-out>
    </testcase>
    <testcase name="TestLoosens" classname="example.com/released" time="0.000">
      <system-out>1 schedule, 0 cross-goroutine orders, not saturated</system-out>
    </testcase>
  </testsuite>
</testsuites>

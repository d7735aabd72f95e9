<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="racehunt" tests="2" failures="0" errors="1" skipped="0" time="0.519">
  <testsuite name="scenarios" tests="1" failures="0" errors="0" skipped="0" time="0.507">
    <testcase name="subagent/fixed" classname="scenarios" time="0.507">
      <system-out>462 schedules, 18 cross-goroutine orders, saturated</system-out>
    </testcase>
  </testsuite>
  <testsuite name="racehunt" tests="1" failures="0" errors="1" skipped="0" time="0.000">
    <testcase name="run" classname="racehunt" time="0.000">
      <error message="interrupted" type="incomplete">interrupted</error>
    </testcase>
  </testsuite>
</testsuites>

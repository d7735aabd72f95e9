<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="racehunt" tests="2" failures="0" errors="2" time="6.826">
  <testsuite name="example.com/released" tests="1" failures="0" errors="1" time="6.777" skipped="0">
    <testcase name="TestSleep" classname="example.com/released" time="6.777">
      <error message="interrupted" type="incomplete">interrupted</error>
      <system-out>307,921 schedules, 1 cross-goroutine order, saturated</system-out>
    </testcase>
  </testsuite>
  <testsuite name="racehunt" tests="1" failures="0" errors="1" time="0.000" skipped="0">
    <testcase name="run" classname="racehunt" time="0.000">
      <error message="interrupted" type="incomplete">interrupted</error>
    </testcase>
  </testsuite>
</testsuites>

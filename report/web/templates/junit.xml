<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="evtrace check" tests="{{ cases.len() }}" failures="{{ failures }}" errors="0" skipped="0">
    {%- for case in cases %}
    <testcase classname="evtrace" name="{{ case.title }}" time="0">
      {%- if case.passed %}
      <system-out>{{ case.result }}</system-out>
      {%- else %}
      <failure message="{{ case.result }}">{{ case.reason_lines().join("\n") }}</failure>
      {%- endif %}
    </testcase>
    {%- endfor %}
    <system-err>{{ notes.join("\n") }}</system-err>
  </testsuite>
</testsuites>


/** @param {Finding} finding @returns {string} the tests that show it */
const testsOf = (finding) => [...new Set([finding, ...(finding.also ?? [])].map((f) => f.subtest ?? f.test))].join(', ');

/** @param {Finding[]} findings */
function findingsView(findings) {
  return el('section.findings', el('h2', counted(findings.length, 'finding')), ...findings.map((f, i) => el('div.entry',
    el('div', badge('fail', f.kind), ' ', link(testsOf(f), `#${i + 1}`), ' ', el('span.soft', f.package), ' ',
      !!f.stall_ns && badge('', 'needs a stall'), ' ', f.confirmed && badge('pass', 'confirmed under go test')),
    prose('p', f.cause ? `${f.cause}.` : f.message))));
}

/** How far a test was checked, from the most worrying down. */
const DEPTHS = ['failed', 'not checked', 'ran only natively', 'ran once', 'searched', 'searched until nothing new showed', 'searched in full', 'skipped'];

/** @param {Test} test @returns {string} one of DEPTHS */
function depthOf(test) {
  const byVerdict = { fail: 'failed', incomplete: 'not checked', uncontrolled: 'ran only natively', skip: 'skipped' }[test.verdict];
  if (byVerdict) return byVerdict;
  if (test.exhausted) return 'searched in full';
  if (test.schedules <= 1) return 'ran once';
  return test.saturated ? 'searched until nothing new showed' : 'searched';
}

/** @param {Summary} summary */
function testsView(summary) {
  const tests = (summary.tests ?? []).toSorted((a, b) => DEPTHS.indexOf(depthOf(a)) - DEPTHS.indexOf(depthOf(b)));
  const table = el('table', el('tr', el('th', 'Verdict'), el('th', 'Test'), el('th', 'Package'), el('th', 'Checked'), el('th.count', 'Schedules'), el('th', 'Notes')));
  for (const test of tests) {
    const notes = [test.expect && `expected to ${test.expect}`, test.reason, ...(test.notes ?? [])];
    table.append(el('tr', el('td', badge(test.verdict)), el('td', test.name), el('td.soft', test.package), el('td.depth', depthOf(test)),
      el('td.count', number(test.schedules)), el('td', notes.filter(Boolean).join('\n'))));
  }
  const tally = [...Map.groupBy(tests, depthOf)].map(([depth, those]) => `${number(those.length)} ${depth}`);
  return el('section.checked', el('h2', 'What was checked'),
    el('p.tally', `Of ${counted(tests.length, 'test')}: ${tally.join(', ') || 'none'}.`),
    ...(summary.packages ?? []).flatMap(({ name, notes }) => (notes ?? []).map((note) => el('p.note', `${name}: ${note}`))),
    el('p', el('code.soft', summary.command)), table);
}

/** @param {Summary} summary @returns {HTMLElement[]} */
function overview(summary) {
  return [
    summary.reason && el('p.note', summary.reason),
    summary.findings?.length && findingsView(summary.findings),
    testsView(summary),
    summary.misses && transientsView(summary),
  ].filter((part) => part instanceof HTMLElement);
}

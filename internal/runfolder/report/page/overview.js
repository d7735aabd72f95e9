
const MAX_BARS = 12;

/** @param {Finding} finding */
const nameOf = (finding) => finding.subtest ?? finding.test;

/** @param {Failure} failure */
const kindBadge = ({ finding, fails }) => badge(fails ? 'fail' : '', fails ? finding.kind : `${finding.kind}, which does not fail the run`);

/** @param {Failure[]} failures */
const failureLinks = (failures) => failures.flatMap(({ finding, id }, i) => [i > 0 && ', ', link(nameOf(finding), `#${id}`)]);

/** @type {Record<string, string>} */
const NEEDS = { stall: 'needs a stall', others: 'needs other tests', count: 'needs -count', alone: 'only without the earlier tests' };

/** @type {Record<string, string>} */
const PROMISES = { made: 'breaks a promise', unknown: 'no promise is known', disclaimed: 'the docs warn of this' };

/** @param {Finding} finding @returns {HTMLElement[]} what qualifies it */
function labels({ needs, stall_ns: stall, plain, old, promise, proof, confirmed }) {
  const words = [...(needs ?? (stall ? ['stall'] : [])).map((need) => NEEDS[need] ?? `needs ${need}`),
    plain && 'failed in the plain run', old && 'the merge base has it too', promise && (PROMISES[promise] ?? promise),
    proof && !confirmed && 'not confirmed under go test'];
  return [...words.flatMap((text) => (text ? [badge('', text)] : [])), ...(confirmed ? [badge('pass', 'confirmed under go test')] : [])];
}

/** @param {string} title @param {Failure[]} failures the first of each finding */
function findingsView(title, failures) {
  return failures.length > 0 && el('section.findings', el('h2', title), ...failures.map((failure) => el('div.entry',
    el('div.labels', kindBadge(failure), el('span', ...failureLinks(failure.group)), el('span.soft', failure.finding.package), ...labels(failure.finding)),
    failure.finding.cause && prose('p', `${failure.finding.cause}.`),
    el('p.said', el('code.soft', failure.finding.message)))));
}

/** The most worrying come first. */
const VERDICTS = ['fail', 'incomplete', 'uncontrolled', 'pass', 'skip'];

/** @param {Test} test */
function notesOf(test) {
  // A subtest is named if it did not pass, or was checked otherwise than its test.
  const odd = (test.subtests ?? []).filter(({ verdict, checked }) => verdict !== 'pass' || (checked && checked !== test.checked));
  const groups = Map.groupBy(odd, ({ verdict, checked }) => (verdict === 'pass' ? checked : verdict));
  const subtests = [...groups].map(([word, those]) => `${word}: ${those.map(({ name }) => name).join(', ')}`);
  return [test.expect && `expected to ${test.expect}`, test.reason, ...(test.notes ?? []), ...subtests].filter(Boolean).join('\n');
}

/** @param {Summary} summary @param {Run} run */
function testsView(summary, run) {
  const table = el('table', el('tr', el('th', 'Verdict'), el('th', 'Test'), el('th', 'Package'), el('th', 'Checked'), el('th.count', 'Schedules'), el('th', 'Notes')));
  const tests = (summary.tests ?? []).map((test, i) => ({ test, depth: run.depths[i] }));
  for (const { test, depth } of tests.sort((a, b) => VERDICTS.indexOf(a.test.verdict) - VERDICTS.indexOf(b.test.verdict))) {
    table.append(el('tr', el('td', badge(test.expect === 'fail' ? '' : test.verdict, test.verdict)), el('td.name', test.name), el('td.soft', test.package),
      el('td.depth', depth), el('td.count', number(test.schedules)), el('td', notesOf(test))));
  }
  return el('section.checked', el('h2', 'What was checked'), el('pre.closing', run.closing),
    ...(summary.packages ?? []).flatMap(({ name, notes }) => (notes ?? []).map((note) => el('p.note', `${name}: ${note}`))),
    el('p', el('code.soft', summary.command)), el('div.wide', table));
}

/** @param {string} title @param {[string, number][]} bars */
function plot(title, bars) {
  const most = Math.max(...bars.map(([, n]) => n));
  return el('div.plot', el('h3', title), ...bars.map(([name, n]) => {
    const bar = el('i');
    bar.style.width = `${100 * n / most}%`;
    return el('div.bar', el('span', name), bar, el('span', number(n)));
  }));
}

/** @param {Record<string, number>} counts @returns {[string, number][]} the largest, and the rest as one */
function ranked(counts) {
  const all = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  const rest = all.splice(MAX_BARS);
  return rest.length ? [...all, [`${rest.length} others`, rest.reduce((sum, [, n]) => sum + n, 0)]] : all;
}

/** @param {Record<string, number>} counts by length @returns {[string, number][]} in ranges that double */
function binned(counts) {
  /** @type {number[]} */
  const bins = [];
  for (const [length, n] of Object.entries(counts)) {
    const bin = 32 - Math.clz32(Number(length));
    bins[bin] = (bins[bin] ?? 0) + n;
  }
  const first = bins.findIndex((n) => n > 0);
  return Array.from(bins.slice(first), (n = 0, i) => {
    const bin = first + i;
    return [bin < 2 ? String(bin) : `${number(2 ** (bin - 1))}–${number(2 ** bin - 1)}`, n];
  });
}

/** @param {Summary} summary */
function transientsView({ misses, transients, windows, iters, schedules }) {
  return el('section.transients', el('h2', 'Transients of the whole run'),
    el('p', `Over ${counted(schedules, 'conversation')} at full size, before any finding was shrunk, ${counted(transients, 'lookup')} missed a loaded tool, in ${counted(iters, 'call')} and ${counted(windows, 'window')}.`),
    transients > 0 && misses && el('div.columns',
      plot('By tool', ranked(misses.by_tool)),
      plot('By who removed it', ranked(misses.by_remover)),
      plot('By where it was removed', ranked(misses.by_place)),
      plot('By window length, in registry operations', binned(misses.by_length))));
}

/** @param {Summary} summary @param {Run} run @param {Failure[]} failures @returns {HTMLElement[]} */
function overview(summary, run, failures) {
  const findings = Map.groupBy(failures.filter((failure) => failure === failure.group[0]), ({ fails }) => fails);
  const [failing, others] = [findings.get(true) ?? [], findings.get(false) ?? []];
  return [
    summary.reason && el('p.note', summary.reason),
    findingsView(counted(failing.length, 'finding'), failing),
    findingsView(`${number(others.length)} that ${others.length === 1 ? 'does' : 'do'} not fail the run`, others),
    summary.open?.length && el('section.open', el('h2', `${counted(summary.open.length, 'failure')} still to be judged`),
      ...summary.open.map((f) => el('p', badge('', f.kind), ` ${nameOf(f)} `, el('code.soft', f.message), ' ', f.replay && fileLink(f.replay)))),
    summary.accepted?.length && el('section.accepted', el('h2', `${counted(summary.accepted.length, 'finding')} that the baseline accepted`), el('pre', summary.accepted.join('\n'))),
    testsView(summary, run),
    summary.misses && transientsView(summary),
  ].filter((part) => part instanceof HTMLElement);
}


/**
 * The first three types are those of summary.json.
 * @typedef {{test: string, package: string, kind: string, message: string, cause?: string, schedule: number, repeats: number,
 *   preemptions: number, steps: number, replay: string, trace?: string, files?: string[], caveat?: string}} Finding
 * @typedef {{package: string, name: string, verdict: string, reason: string, schedules: number, expect?: string, notes?: string[]}} Test
 * @typedef {{verdict: string, reason?: string, schedules: number, steps: number, iters: number, windows: number, transients: number,
 *   seconds: number, command: string, tests: Test[], findings: Finding[], misses?: Record<string, Record<string, number>>}} Summary
 * @typedef {{role: string, blocks: {kind: string, id?: string, tool?: string, text?: string, fault?: string}[]}} Message
 * @typedef {{trace?: TraceFile, conversation?: Message[], missing?: string[], replay?: string}} Extra
 */

const MAX_BARS = 12;

/** @param {string} id */
const embedded = (id) => JSON.parse(document.getElementById(id)?.textContent ?? '{}');

/** @param {number} n @param {string} noun */
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {string} verdict @param {string} [text] */
const badge = (verdict, text = verdict) => el(`span.badge.${['pass', 'fail'].includes(verdict) ? verdict : ''}`, text);

/** @param {string} tag @param {string} sentence in which backquotes mark code */
const prose = (tag, sentence) => el(tag, ...sentence.split('`').map((part, i) => (i % 2 ? el('code', part) : part)));

/** @param {string} path of a file beside the page */
function fileLink(path) {
  const link = el('a', path.split('/').pop());
  link.setAttribute('href', `./${path.split('/').map(encodeURIComponent).join('/')}`);
  return link;
}

/** @param {Message[]} messages */
function conversationView(messages) {
  return el('div', el('h3', 'The rejected request'), el('div.conversation', ...messages.map((m, i) => el('div.message',
    el('span.soft', `${i} ${m.role}`),
    el('div', ...m.blocks.map((b) => el(b.fault ? 'div.block.unpaired' : 'div.block',
      b.kind === 'text' ? b.text : el('code', [b.kind, b.tool, b.id].filter(Boolean).join(' ')),
      b.fault && el('span.flag', ` ✗ ${b.fault}`))))))));
}

/**
 * @param {HTMLElement} section which must be in the document
 * @param {Finding} finding
 * @param {Extra} extra
 */
function showFinding(section, finding, { trace, conversation, missing, replay }) {
  const facts = [`found in schedule ${number(finding.schedule)}`];
  if (finding.repeats > 1) facts.push(`seen ${number(finding.repeats)} times`);
  if (finding.steps) facts.push(counted(finding.preemptions, 'preemption'), counted(finding.steps, 'step'));
  const notes = [...(trace?.notes ?? (finding.caveat ? [finding.caveat] : [])), ...(missing ?? []).map((name) => `${name} could not be read.`)];
  section.replaceChildren(
    el('h2', badge('fail', finding.kind), ` ${finding.test} `, el('small.soft', `${finding.package} · ${facts.join(' · ')}`)),
    prose('p.cause', finding.cause ? `${finding.cause}.` : finding.message),
    ...(trace?.decisive ? [prose('p.soft', `Decisive switch, at step ${trace.switch}: ${trace.decisive}.`)] : []),
    ...notes.map((note) => el('p.note', note)));
  if (trace?.failing?.steps?.length) showSchedules(section, trace);

  const files = [finding.replay, finding.trace, ...(finding.files ?? [])].flatMap((path) => (path ? [fileLink(path), ' '] : []));
  section.append(el('div.columns',
    el('div', el('h3', 'The failure'), el('pre.failure', trace?.failure ?? finding.message),
      replay && el('p', el('code', replay), el('span.soft', ' (the path starts at this page\'s folder)')),
      el('p', ...files)),
    conversation && conversationView(conversation)));
  const unpaired = section.querySelector('.unpaired');
  if (unpaired instanceof HTMLElement) section.querySelector('.conversation')?.scrollTo(0, unpaired.offsetTop - 120);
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
function transientsView({ misses, transients, windows, iters }) {
  return el('section.transients', el('h2', 'Transients'),
    el('p', `${counted(transients, 'lookup')} missed a loaded tool, in ${counted(iters, 'call')} and ${counted(windows, 'window')}.`),
    transients > 0 && misses && el('div.columns',
      plot('By tool', ranked(misses.by_tool)),
      plot('By who removed it', ranked(misses.by_remover)),
      plot('By where it was removed', ranked(misses.by_place)),
      plot('By window length, in registry operations', binned(misses.by_length))));
}

/** @param {Test[]} tests */
function testsView(tests) {
  /** @param {Test} test */
  const rank = (test) => ['fail', 'incomplete', 'uncontrolled', 'pass', 'skip'].indexOf(test.verdict);
  const table = el('table', el('tr', el('th', 'Verdict'), el('th', 'Test'), el('th', 'Package'), el('th.count', 'Schedules'), el('th', 'Notes')));
  for (const test of tests.toSorted((a, b) => rank(a) - rank(b))) {
    const notes = [test.expect && `expected to ${test.expect}`, test.reason, ...(test.notes ?? [])];
    table.append(el('tr', el('td', badge(test.verdict)), el('td', test.name), el('td.soft', test.package),
      el('td.count', number(test.schedules)), el('td', notes.filter(Boolean).join('\n'))));
  }
  return el('section', el('h2', 'Tests'), table);
}

/** @param {Summary} summary */
function showRun(summary) {
  const findings = summary.findings ?? [];
  const facts = [counted(findings.length, 'finding'), counted(summary.schedules, 'schedule'), counted(summary.steps, 'step'), `${summary.seconds.toFixed(1)} s`];
  document.body.append(el('header', el('h1', 'racehunt'), badge(summary.verdict), el('span.soft', facts.join(' · ')), el('code.soft', summary.command)));
  if (summary.reason) document.body.append(el('p.note', summary.reason));
  if (findings.length) {
    const section = el('section.finding');
    const tabs = findings.map((f, i) => button(`${f.test}: ${f.kind}`, () => { location.hash = String(i + 1); }));
    const show = () => {
      const asked = Number(location.hash.slice(1)) - 1;
      const i = asked in findings ? asked : 0;
      tabs.forEach((tab, j) => { tab.ariaPressed = String(i === j); });
      showFinding(section, findings[i], embedded(`extra-${i}`));
    };
    document.body.append(...(tabs.length > 1 ? [el('nav', ...tabs)] : []), section);
    addEventListener('hashchange', show);
    show();
  }
  if (summary.misses) document.body.append(transientsView(summary));
  document.body.append(testsView(summary.tests ?? []));
}

showRun(embedded('summary'));

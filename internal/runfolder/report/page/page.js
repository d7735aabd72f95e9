
/**
 * The first three types are those of summary.json.
 * @typedef {{test: string, package: string, kind: string, message: string, cause?: string, schedule: number, repeats: number,
 *   preemptions: number, steps: number, replay: string, trace?: string, files?: string[], caveat?: string,
 *   subtest?: string, stall_ns?: number, proof?: string, confirmed?: boolean, patch?: string, also?: Finding[]}} Finding
 * @typedef {{package: string, name: string, verdict: string, reason: string, schedules: number, expect?: string, notes?: string[],
 *   exhausted?: boolean, saturated?: boolean}} Test
 * @typedef {{verdict: string, reason?: string, schedules: number, steps: number, iters: number, windows: number, transients: number,
 *   seconds: number, command: string, tests: Test[], findings: Finding[], packages?: {name: string, notes?: string[]}[],
 *   misses?: Record<string, Record<string, number>>}} Summary
 * @typedef {{role: string, blocks: {kind: string, id?: string, tool?: string, text?: string, fault?: string}[]}} Message
 * @typedef {{trace?: string, conversation?: Message[], missing?: string[], replay?: string}} Extra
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

/** @param {string} text @param {string} address */
function link(text, address) {
  const element = el('a', text);
  element.setAttribute('href', address);
  return element;
}

/** @param {string} path of a file beside the page */
const fileLink = (path) => link(path.split('/').pop() ?? path, `./${path.split('/').map(encodeURIComponent).join('/')}`);

/** @param {Message[]} messages */
function conversationView(messages) {
  return el('div', el('h3', 'The rejected request'), el('div.conversation', ...messages.map((m, i) => el('div.message',
    el('span.soft', `${i} ${m.role}`),
    el('div', ...m.blocks.map((b) => el(b.fault ? 'div.block.unpaired' : 'div.block',
      b.kind === 'text' ? b.text : el('code', [b.kind, b.tool, b.id].filter(Boolean).join(' ')),
      b.fault && el('span.flag', ` ✗ ${b.fault}`))))))));
}

/** @param {string} packed JSON, gzipped and in base 64 @returns {Promise<TraceFile>} */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

/** @param {string} command with %FILE% for the path @param {string} file beside the page */
function commandView(command, file) {
  const local = location.protocol === 'file:';
  const folder = local ? decodeURIComponent(location.pathname).replace(/^\/(?=[A-Za-z]:)/, '').replace(/[^/]*$/, '') : './';
  const path = folder + file;
  const text = command.replace('%FILE%', () => (/^[\w@%+=:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`));
  const code = el('code.command', text);
  const copy = button('Copy', async () => {
    getSelection()?.selectAllChildren(code);
    // A page that is served without TLS has no clipboard of its own.
    const copied = await navigator.clipboard?.writeText(code.textContent ?? '').then(() => true, () => false);
    copy.textContent = copied || document.execCommand('copy') ? 'Copied' : 'Copy the selection';
  }, 'copy');
  return el('p', copy, ' ', code, el('span.soft', ` Run it in the test's module${local ? '' : ', with the path from there to this folder'}.`));
}

/**
 * @param {HTMLElement} section which must be in the document
 * @param {Finding} finding
 * @param {Extra} extra
 * @param {TraceFile} [trace]
 */
function showFinding(section, finding, { conversation, missing, replay }, trace) {
  const facts = [`found in schedule ${number(finding.schedule)}`];
  if (finding.repeats > 1) facts.push(`seen ${number(finding.repeats)} times`);
  if (finding.steps) facts.push(counted(finding.preemptions, 'preemption'), counted(finding.steps, 'step'));
  const notes = [...(trace?.notes ?? (finding.caveat ? [finding.caveat] : [])), ...(missing ?? []).map((name) => `${name} could not be read.`)];
  section.replaceChildren(
    el('h2', badge('fail', finding.kind), ` ${testsOf(finding)} `, el('small.soft', `${finding.package} · ${facts.join(' · ')}`)),
    prose('p.cause', finding.cause ? `${finding.cause}.` : finding.message),
    ...(trace?.decisive ? [prose('p.soft', `Decisive switch, at step ${trace.switch}: ${trace.decisive}.`)] : []));
  if (trace?.failing?.steps?.length) showSchedules(section, trace);

  const files = [finding.patch, finding.replay, finding.trace, ...(finding.files ?? [])].flatMap((path) => (path ? [fileLink(path), ' '] : []));
  section.append(el('div.columns',
    el('div', el('h3', 'The failure'), el('pre.failure', trace?.failure ?? finding.message),
      ...notes.map((note) => el('p.note', note)),
      finding.proof && el(finding.confirmed ? 'p.proof' : 'p.note', finding.proof),
      replay && commandView(replay, finding.replay),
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
function transientsView({ misses, transients, windows, iters, schedules }) {
  return el('section.transients', el('h2', 'Transients of the whole run'),
    el('p', `Over ${counted(schedules, 'conversation')} at full size, before any finding was shrunk, ${counted(transients, 'lookup')} missed a loaded tool, in ${counted(iters, 'call')} and ${counted(windows, 'window')}.`),
    transients > 0 && misses && el('div.columns',
      plot('By tool', ranked(misses.by_tool)),
      plot('By who removed it', ranked(misses.by_remover)),
      plot('By where it was removed', ranked(misses.by_place)),
      plot('By window length, in registry operations', binned(misses.by_length))));
}

/** Shows the finding that the address names, or else the overview. @param {Summary} summary @param {HTMLElement} main */
async function showView(summary, main) {
  const { hash } = location;
  const i = Number(hash.slice(1)) - 1;
  const finding = summary.findings?.[i];
  if (!finding) {
    main.replaceChildren(...overview(summary));
    return;
  }
  /** @type {Extra} */
  const extra = embedded(`extra-${i}`);
  const trace = extra.trace ? await unpack(extra.trace) : undefined;
  if (hash !== location.hash) return;
  const section = el('section.finding');
  const neighbour = (/** @type {string} */ text, /** @type {number} */ j) => j in summary.findings && link(text, `#${j + 1}`);
  main.replaceChildren(el('nav', link('Overview', '#'), neighbour('Previous', i - 1), neighbour('Next', i + 1),
    el('span.soft', `Finding ${i + 1} of ${summary.findings.length}`)), section);
  scrollTo(0, 0);
  showFinding(section, finding, extra, trace);
}

/** @param {Summary} summary */
function showRun(summary) {
  const facts = [counted(summary.findings?.length ?? 0, 'finding'), counted(summary.schedules, 'schedule'), counted(summary.steps, 'step'), `${summary.seconds.toFixed(1)} s`];
  const main = el('main');
  document.body.append(el('header', el('h1', 'racehunt'), badge(summary.verdict), el('span.soft', facts.join(' · '))), main);
  addEventListener('hashchange', () => showView(summary, main));
  addEventListener('keydown', moveSelection);
  showView(summary, main);
}

showRun(embedded('summary'));


/**
 * The first three types are those of summary.json, and the next four those of package page.
 * @typedef {{test: string, package: string, kind: string, message: string, cause?: string, schedule: number, repeats: number,
 *   preemptions: number, steps: number, replay: string, trace?: string, files?: string[], caveat?: string,
 *   subtest?: string, stall_ns?: number, proof?: string, confirmed?: boolean, patch?: string, also?: Finding[],
 *   needs?: string[], plain?: boolean, old?: boolean, promise?: string}} Finding
 * @typedef {{package: string, name: string, verdict: string, reason: string, schedules: number, expect?: string, notes?: string[],
 *   checked?: string, subtests?: {name: string, verdict: string, checked?: string}[]}} Test
 * @typedef {{verdict: string, reason?: string, schedules: number, steps: number, iters: number, windows: number, transients: number,
 *   seconds: number, command: string, tests: Test[], findings: Finding[], packages?: {name: string, notes?: string[]}[],
 *   open?: Finding[], accepted?: string[], misses?: Record<string, Record<string, number>>}} Summary
 * @typedef {{role: string, blocks: {kind: string, id?: string, tool?: string, text?: string, fault?: string}[]}} Message
 * @typedef {{name: string, text: string, cut?: boolean}} Attachment
 * @typedef {{trace?: string, replay?: string, command?: string, conversation?: Message[], attachments?: Attachment[], missing?: string[]}} Extra
 * @typedef {{headline: string, closing: string, depths: string[], fails: boolean[]}} Run
 *
 * A failure is a finding, or one of those that have its cause. Its id is its address on the page.
 * @typedef {{finding: Finding, id: string, fails: boolean, group: Failure[]}} Failure
 */

/** @param {string} id */
const embedded = (id) => JSON.parse(document.getElementById(id)?.textContent ?? '{}');

/** @param {number} n @param {string} noun */
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {string} verdict @param {string} [text] */
const badge = (verdict, text = verdict) => el(`span.badge.${['pass', 'fail'].includes(verdict) ? verdict : ''}`, text);

/** @param {string} tag @param {string} sentence in which backquotes mark code. They stay, since code has them too. */
const prose = (tag, sentence) => el(tag, ...sentence.split(/(`[^`\n]*`)/).map((part, i) => (i % 2 ? el('code', part) : part)));

/** @param {string} text @param {string} address */
function link(text, address) {
  const element = el('a', text);
  element.setAttribute('href', address);
  return element;
}

/** @param {string} path of a file beside the page */
const fileLink = (path) => link(path.split('/').pop() ?? path, `./${path.split('/').map(encodeURIComponent).join('/')}`);

/** @param {Summary} summary @param {Run} run @returns {Failure[]} in the order of their extras */
function failuresOf(summary, run) {
  return (summary.findings ?? []).flatMap((first, i) => {
    /** @type {Failure[]} */
    const group = [];
    for (const [j, finding] of [first, ...(first.also ?? [])].entries()) {
      group.push({ finding, id: j ? `${i + 1}.${j + 1}` : `${i + 1}`, fails: run.fails[i], group });
    }
    return group;
  });
}

/** @param {Summary} summary @param {Run} run */
function showRun(summary, run) {
  const failures = failuresOf(summary, run);
  // The links stay the same elements, so that they keep their place and the focus.
  const [previous, next, position, main] = [link('Previous', '#'), link('Next', '#'), el('span.soft'), el('main')];
  const nav = el('nav', link('Overview', '#'), previous, next, position);
  next.classList.add('next');

  /** Shows the failure that the address names, or else the overview. */
  async function showView() {
    const { hash } = location;
    const i = failures.findIndex(({ id }) => hash === `#${id}`);
    nav.hidden = i < 0;
    if (i < 0) {
      main.replaceChildren(...overview(summary, run, failures));
      return;
    }
    /** @type {Extra} */
    const extra = embedded(`extra-${i}`);
    const trace = extra.trace ? await unpack(extra.trace) : undefined;
    if (hash !== location.hash) return;
    for (const [element, neighbour] of /** @type {const} */ ([[previous, failures[i - 1]], [next, failures[i + 1]]])) {
      element.setAttribute('href', neighbour ? `#${neighbour.id}` : hash);
      element.ariaDisabled = String(!neighbour);
    }
    position.textContent = `Failure ${i + 1} of ${failures.length}`;
    const section = el('section.finding');
    section.dataset.id = failures[i].id;
    main.replaceChildren(section);
    scrollTo(0, 0);
    showFinding(section, failures[i], extra, trace);
  }

  const facts = `${counted(summary.steps, 'step')} · ${summary.seconds.toFixed(1)} s`;
  document.body.append(el('header', el('h1', 'racehunt'), badge(summary.verdict, run.headline), el('span.soft', facts)), nav, main);
  addEventListener('hashchange', showView);
  addEventListener('keydown', moveSelection);
  showView();
}

showRun(embedded('summary'), embedded('run'));

'use strict';

/**
 * The types are those of package trace.
 * @typedef {{func: string, file: string, line: number, own?: boolean, std?: boolean, top?: boolean, shown?: string}} Frame
 * @typedef {{text: string, stack: number}} TraceEvent
 * @typedef {{g: number, op: string, object?: string, stack?: number, outcome?: string, events?: TraceEvent[],
 *   preempts?: boolean, early?: boolean, blocks?: boolean, exits?: boolean, fails?: boolean}} Step
 * @typedef {{name: string, folded?: boolean, origin?: number}} Goroutine
 * @typedef {{goroutines: Goroutine[], steps: Step[], stacks: Frame[][], omitted?: number,
 *   race?: {kind: string, g: number, stack: number}[]}} Trace
 * @typedef {{step: number, g: number, text: string, at?: Frame, stack: number}} Mark
 * @typedef {{failing: Trace, passing?: Trace, switch?: number, decisive?: string, window?: number[], key?: number[],
 *   failed?: number, earlier?: number, marks?: Mark[], held?: Mark, lead?: string,
 *   notes?: string[], failure: string, failed_at: number, sources: Record<string, Record<number, string>>}} TraceFile
 *
 * A row shows step n, or a line that the terminal marks at that step.
 * @typedef {{n: number, mark?: Mark, kind?: 'switch'|'fails'}} Row
 */

const ROW = 24;
const GUTTER = 68;
const MAX_LANES = 8;
const NAME_ROW = 17;
const NAME_LETTER = 8.5; // px, about

/**
 * Makes an element. Strings only ever become text, with whatever would hide or reorder it written out.
 * @param {string} tag a name, and any classes after dots
 * @param {...(Node|string|null|undefined|false)} children
 * @returns {HTMLElement}
 */
function el(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  for (const child of children) {
    if (typeof child === 'string') {
      element.append(child.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`));
    } else if (child) {
      element.append(child);
    }
  }
  return element;
}

/**
 * @param {string} label
 * @param {(button: HTMLElement) => void} action
 * @param {string} [classes]
 */
function button(label, action, classes = '') {
  const element = el(`button.${classes}`, label);
  element.addEventListener('click', () => action(element));
  return element;
}

/** @param {number} n */
const number = (n) => n.toLocaleString('en-US');

/** @param {Frame[]} stack @returns {Frame|undefined} the frame that the terminal shows; older traces do not mark it */
const topOf = (stack) => stack.find((f) => f.top) ?? stack.find((f) => f.own) ?? stack.find((f) => !f.std);

/** @param {Frame} frame */
const placeOf = (frame) => `${frame.shown ?? frame.file.split('/').pop()}:${frame.line}`;

// Red is kept for the failure.
const HUES = [215, 160, 280, 30, 190, 320, 95, 250];

/** @param {number} lane */
const colourOf = (lane) => `light-dark(hsl(${HUES[lane % HUES.length]} 75% 32%), hsl(${HUES[lane % HUES.length]} 75% 72%))`;

/**
 * Gives a trace from before there were marks those that its other keys imply.
 * @param {TraceFile} file
 */
function addMarks(file) {
  const { steps, stacks, race } = file.failing;
  /** @param {number} step @param {string} text @param {number} [stack] @returns {Mark} */
  const mark = (step, text, stack = steps[step - 1].stack ?? 0) => ({ step, g: steps[step - 1].g, text, at: topOf(stacks[stack]), stack });
  if (file.switch && steps[file.switch - 1]) file.held = mark(file.switch, 'decisive switch');
  file.marks = [];
  if (file.earlier && race) file.marks.push(mark(file.earlier, `earlier ${race[1].kind}`, race[1].stack));
  if (file.failed) file.marks.push(mark(file.failed, 'fails', race?.[0].stack ?? (stacks[file.failed_at].length ? file.failed_at : undefined)));
}

/**
 * Names the goroutines that get a lane of their own: those in the cause, then the busiest.
 * @param {Pane[]} panes
 * @returns {string[]}
 */
function laneNames(panes) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const pane of panes) {
    for (const row of pane.rows) {
      const name = pane.nameOf(row);
      weights.set(name, (weights.get(name) ?? 0) + (row.kind || pane.key.has(row.n) ? 1e9 : 1));
    }
  }
  const chosen = new Set([...weights].sort((a, b) => b[1] - a[1]).slice(0, MAX_LANES).map(([name]) => name));
  const names = [...weights.keys()].filter((name) => chosen.has(name));
  return weights.size > MAX_LANES ? [...names, 'all others'] : names;
}

/** One schedule, with a lane for each goroutine. Only the rows in sight are in the document. */
class Pane {
  /**
   * @param {TraceFile} file
   * @param {Trace} trace
   * @param {(pane: Pane, row: number) => void} onSelect
   */
  constructor(file, trace, onSelect) {
    this.file = file;
    this.trace = trace;
    this.onSelect = onSelect;
    this.failing = trace === file.failing;
    this.key = new Set(this.failing ? file.key : []);
    /** @type {string[]} */
    this.lanes = [];
    this.selected = -1;
    /** @type {Row[]} */
    this.rows = [];
    const marks = Map.groupBy((this.failing && file.marks) || [], (mark) => mark.step);
    trace.steps.forEach((step, i) => {
      const n = i + 1;
      if (n === file.switch) this.rows.push({ n, kind: 'switch', mark: this.failing ? file.held : undefined });
      if (!trace.goroutines[step.g].folded || this.key.has(n)) this.rows.push({ n });
      for (const mark of marks.get(n) ?? []) this.rows.push({ n, kind: 'fails', mark });
    });
    this.names = el('div.lane-names');
    this.track = el('div.track');
    this.track.style.height = `${this.rows.length * ROW}px`;
    this.scroller = el('div.scroller', this.names, this.track);
    this.scroller.tabIndex = 0;
    this.element = el(`div.pane.${this.failing ? 'failing' : 'passing'}`,
      el('h3', this.failing ? 'Failing schedule' : 'Nearest passing schedule'), this.scroller,
      !!trace.omitted && el('p.soft', `The run went on for ${number(trace.omitted)} more steps.`));
    this.scroller.addEventListener('scroll', () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.track.addEventListener('click', (event) => {
      const row = Math.floor((event.clientY - this.track.getBoundingClientRect().top) / ROW);
      if (row in this.rows) onSelect(this, row);
    });
  }

  /** @param {Row} row @returns {string} the name of its goroutine */
  nameOf({ n, mark }) {
    return this.trace.goroutines[mark ? mark.g : this.trace.steps[n - 1].g]?.name ?? 'another goroutine';
  }

  /** @param {number} n @returns {number} the row of step n, or of the first after it that has one */
  rowOf(n) {
    const row = this.rows.findIndex((other) => other.n >= n && other.kind !== 'switch');
    return row < 0 ? this.rows.length - 1 : row;
  }

  /** Selects a row, and scrolls the pane to it. @param {number} row */
  reveal(row) {
    if (!(row in this.rows)) return;
    this.draw(); // the names' height is known from then on
    const { scrollTop } = this.scroller;
    const clientHeight = this.scroller.clientHeight - this.names.offsetHeight;
    if (row * ROW < scrollTop || (row + 2) * ROW > scrollTop + clientHeight) this.scroller.scrollTop = row * ROW - clientHeight / 2;
    this.onSelect(this, row);
  }

  /** Is reveal, and scrolls the window too. @param {number} row */
  goTo(row) {
    this.reveal(row);
    this.track.querySelector('.selected')?.scrollIntoView({ block: 'nearest' });
  }

  draw() {
    const { scrollTop, clientHeight, clientWidth } = this.scroller;
    const width = Math.min(300, (clientWidth - GUTTER) * 0.45 / Math.max(this.lanes.length - 1, 1));
    /** @param {HTMLElement} element @param {number} lane @param {number} [shift] */
    const inLane = (element, lane, shift = 0) => {
      Object.assign(element.style, { left: `${GUTTER + lane * width + shift}px`, color: colourOf(lane) });
      return element;
    };
    // Names that do not fit side by side take turns at rows, each running on over its neighbours' lanes.
    const fits = this.lanes.every((name, lane) => lane === this.lanes.length - 1 || name.length * NAME_LETTER < width);
    this.names.style.height = `${(fits ? 1 : this.lanes.length) * NAME_ROW + 9}px`;
    this.names.replaceChildren(...this.lanes.map((name, lane) => {
      const element = inLane(el('span', name), lane);
      element.style.top = `${4 + (fits ? 0 : lane * NAME_ROW)}px`;
      element.title = name;
      return element;
    }));
    for (const name of this.names.querySelectorAll('span')) {
      name.style.left = `${Math.max(Math.min(name.offsetLeft, clientWidth - name.offsetWidth - 4), 0)}px`;
    }
    const first = Math.max(Math.floor(scrollTop / ROW) - 5, 0);
    const rows = this.rows.slice(first, first + Math.ceil(clientHeight / ROW) + 10).map((row, i) => {
      const name = this.nameOf(row);
      const lane = this.lanes.indexOf(name);
      const label = inLane(this.label(row, lane < 0 ? name : ''), lane < 0 ? this.lanes.length - 1 : lane);
      const element = el(`div.step.${this.classes(row, first + i)}`, el('span.number', row.kind ? '' : String(row.n)), label);
      element.style.top = `${(first + i) * ROW}px`;
      element.dataset.step = String(row.n);
      return element;
    });
    this.track.replaceChildren(...this.lanes.map((_, lane) => inLane(el('div.lane'), lane, 3)), ...rows);
  }

  /** @param {Row} row @param {number} index */
  classes({ n, kind }, index) {
    const [from, to] = this.file.window ?? [0, -1];
    const window = this.failing && !kind && n >= from && n <= to;
    return [kind, window && 'window', !kind && this.key.has(n) && 'key', index === this.selected && 'selected'].filter(Boolean).join('.');
  }

  /** @param {Frame|undefined} frame @param {boolean} withCode */
  line(frame, withCode = true) {
    const code = frame && withCode && this.file.sources[frame.file]?.[frame.line]?.trim();
    return [frame && el('span.soft.place', placeOf(frame)), code && el('span.soft', code)];
  }

  /** @param {Row} row @param {string} who set if the lane does not say */
  label({ n, mark, kind }, who) {
    if (kind) {
      const text = mark ? `${kind === 'fails' ? '✗ ' : ''}${mark.text}` : 'switch undone';
      return el('span.label', who && el('span', who), el('span.flag', text), ...this.line(mark?.at));
    }
    const step = this.trace.steps[n - 1];
    // A goroutine's first step has the stack of the go statement, which is its parent's.
    const top = step.op === 'start' ? undefined : topOf(this.trace.stacks[step.stack ?? 0]);
    return el('span.label',
      el('span.op', [who, step.op, step.outcome ?? step.object].filter(Boolean).join(' ')),
      ...(step.events ?? []).slice(0, 8).map((e) => el('span.event', e.text)),
      step.early && el('span.note', 'early'),
      step.blocks && el('span.note', 'blocks'),
      ...this.line(top, !step.events));
  }

  /** @param {Row} row @returns {HTMLElement[]} all that is known of it */
  details(row) {
    const { file, trace } = this;
    if (row.mark) {
      const what = row.kind === 'switch' ? `${row.mark.text}: ${file.decisive}` : `${this.nameOf(row)}, ${row.mark.text}`;
      return [el('strong', `Step ${number(row.n)}: ${what}`), stackView(file, trace.stacks[row.mark.stack], row.mark.at)];
    }
    const step = trace.steps[row.n - 1];
    return [el('strong', `Step ${number(row.n)}: ${this.nameOf(row)}, ${step.op} ${step.object ?? ''}`),
      stackView(file, trace.stacks[step.stack ?? 0]),
      ...(step.events ?? []).slice(0, 20).map((e) => el('details', el('summary', `then it ${e.text}`), stackView(file, trace.stacks[e.stack])))];
  }
}

/**
 * Shows a stack, with Go's own frames folded, beside the source of the chosen frame.
 * @param {TraceFile} file
 * @param {Frame[]} stack
 * @param {Frame} [first] the frame to begin with, if it is not the top one
 */
function stackView(file, stack, first) {
  const [frames, source] = [el('div.frames'), el('div.source')];
  /** @param {Frame|undefined} chosen @param {boolean} unfolded */
  const draw = (chosen, unfolded) => {
    const shown = stack.filter((f) => unfolded || !f.std);
    frames.replaceChildren(...shown.map((f) => {
      const row = button(`${f.func.split('/').pop()}  ${placeOf(f)}`, () => draw(f, unfolded), f.std ? 'frame.soft' : 'frame');
      row.ariaPressed = String(f === chosen);
      return row;
    }));
    if (shown.length < stack.length) frames.append(button(`▸ ${stack.length - shown.length} more in Go's own code`, () => draw(chosen, true), 'frame.soft'));
    const lines = Object.entries((chosen && file.sources[chosen.file]) ?? {}).filter(([n]) => Math.abs(Number(n) - (chosen?.line ?? 0)) <= 4);
    source.replaceChildren(el('div.soft', chosen ? chosen.file : 'No line of the program is on this stack.'),
      ...lines.map(([n, text]) => el(Number(n) === chosen?.line ? 'div.here' : 'div', el('span.soft', `${n.padStart(4)}  `), text)));
  };
  draw(stack.find((f) => f.file === first?.file && f.line === first.line) ?? topOf(stack), false);
  return el('div.columns', frames, source);
}

/** @type {Pane|undefined} the one with the selected step */
let active;

/** The arrow keys move the selection, wherever the focus is. @param {KeyboardEvent} event */
function moveSelection(event) {
  const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!move || !active?.element.offsetParent || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  active.goTo(active.selected + move);
}

/**
 * Appends the schedules of a finding, and their controls, to parent.
 * @param {HTMLElement} parent which must be in the document
 * @param {TraceFile} file
 */
function showSchedules(parent, file) {
  if (!file.lead) addMarks(file);
  const detail = el('div.detail');
  /** @type {Pane[]} */
  const panes = (file.passing ? [file.failing, file.passing] : [file.failing]).map((trace) => new Pane(file, trace, (pane, row) => {
    active = pane;
    for (const other of panes) {
      other.selected = other === pane ? row : -1;
      other.draw();
    }
    detail.replaceChildren(...pane.details(pane.rows[row]));
  }));
  const lanes = laneNames(panes);
  for (const pane of panes) pane.lanes = lanes;
  const [failing, passing] = panes;
  const failure = file.marks?.length ? failing.rows.findLastIndex((row) => row.kind === 'fails') : failing.rows.length - 1;
  const held = failing.rows.findIndex((row) => row.kind === 'switch');
  const field = /** @type {HTMLInputElement} */ (el('input'));
  Object.assign(field, { type: 'number', min: 1, max: file.failing.steps.length });
  field.addEventListener('change', () => failing.goTo(failing.rowOf(field.valueAsNumber || 1)));
  const tools = el('div.tools',
    held >= 0 && button(`Go to the ${file.held?.text}`, () => failing.goTo(held), 'to-switch'),
    button('Go to the failure', () => failing.goTo(failure), 'to-failure'),
    el('label', 'Step ', field, el('span.soft', ` of ${number(file.failing.steps.length)}`)));
  if (passing) {
    passing.element.hidden = true;
    tools.prepend(button('Compare with the passing schedule', (toggle) => {
      toggle.ariaPressed = String(passing.element.hidden);
      passing.element.hidden = !passing.element.hidden;
      passing.draw();
      passing.scroller.scrollTop = failing.scroller.scrollTop;
      if (passing.element.hidden && active === passing) failing.reveal(failing.rowOf(passing.rows[passing.selected].n));
    }, 'compare'));
    failing.scroller.addEventListener('scroll', () => { passing.scroller.scrollTop = failing.scroller.scrollTop; });
  }
  parent.append(tools, el('div.schedules', el('div.panes', ...panes.map((pane) => pane.element)), detail));
  failing.reveal(file.key?.length ? failing.rowOf(file.key[0]) : failure);
}

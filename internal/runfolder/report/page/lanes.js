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
 * @typedef {{failing: Trace, passing?: Trace, switch?: number, decisive?: string, window?: number[], key?: number[],
 *   failed?: number, earlier?: number,
 *   notes?: string[], failure: string, failed_at: number, sources: Record<string, Record<number, string>>}} TraceFile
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
 * Names the goroutines that get a lane of their own: those in the cause, then the busiest.
 * @param {TraceFile} file
 * @returns {string[]}
 */
function laneNames(file) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  const key = new Set([...(file.key ?? []), file.switch, file.failed, file.earlier]);
  for (const trace of file.passing ? [file.failing, file.passing] : [file.failing]) {
    trace.steps.forEach((step, i) => {
      const { name, folded } = trace.goroutines[step.g];
      const named = step.fails || key.has(i + 1);
      if (!folded || step.fails) weights.set(name, (weights.get(name) ?? 0) + (named ? 1e9 : 1));
    });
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
   * @param {string[]} lanes
   * @param {(pane: Pane, n: number) => void} onSelect
   */
  constructor(file, trace, lanes, onSelect) {
    this.file = file;
    this.trace = trace;
    this.lanes = lanes;
    this.onSelect = onSelect;
    this.failing = trace === file.failing;
    this.selected = 0;
    /** @type {number[]} the step that each row shows */
    this.rows = [];
    trace.steps.forEach((step, i) => {
      if (!trace.goroutines[step.g].folded || step.fails || this.mark(i + 1)) this.rows.push(i + 1);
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
      if (row in this.rows) onSelect(this, this.rows[row]);
    });
  }

  /** @param {number} n @returns {string} what step n has to do with the failure, if anything */
  mark(n) {
    const { race, steps } = this.trace;
    if (!this.failing) return '';
    if (race?.length === 2 && n === this.file.earlier) return `✗ earlier ${race[1].kind}`;
    if (steps[n - 1].fails) return race?.length ? `✗ ${race[0].kind}: data race` : '✗ fails';
    return n === this.file.failed ? '✗ waits for ever' : '';
  }

  /** @param {number} n @returns {number} the row of step n, or of the first after it that has one */
  rowOf(n) {
    const row = this.rows.findIndex((step) => step >= n);
    return row < 0 ? this.rows.length - 1 : row;
  }

  /** Selects step n and brings it into sight. @param {number} n */
  reveal(n) {
    const row = this.rowOf(n);
    this.draw(); // the names' height is known from then on
    const { scrollTop } = this.scroller;
    const clientHeight = this.scroller.clientHeight - this.names.offsetHeight;
    if (row * ROW < scrollTop || (row + 2) * ROW > scrollTop + clientHeight) this.scroller.scrollTop = row * ROW - clientHeight / 2;
    if (row >= 0) this.onSelect(this, this.rows[row]);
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
    const rows = this.rows.slice(first, first + Math.ceil(clientHeight / ROW) + 10).map((n, i) => {
      const name = this.trace.goroutines[this.trace.steps[n - 1].g].name;
      const lane = this.lanes.indexOf(name);
      const label = inLane(this.label(n, lane < 0 ? name : ''), lane < 0 ? this.lanes.length - 1 : lane);
      const row = el(`div.step.${this.classes(n)}`, el('span.number', String(n)), label);
      row.style.top = `${(first + i) * ROW}px`;
      row.dataset.step = String(n);
      return row;
    });
    this.track.replaceChildren(...this.lanes.map((_, lane) => inLane(el('div.lane'), lane, 3)), ...rows);
  }

  /** @param {number} n */
  classes(n) {
    const [from, to] = this.file.window ?? [0, -1];
    return Object.entries({
      window: this.failing && n >= from && n <= to,
      key: this.failing && this.file.key?.includes(n),
      switch: n === this.file.switch,
      fails: this.mark(n),
      selected: n === this.selected,
    }).filter(([, on]) => on).map(([name]) => name).join('.');
  }

  /** @param {number} n @param {string} who set if the lane does not say */
  label(n, who) {
    const step = this.trace.steps[n - 1];
    // A goroutine's first step has the stack of the go statement, which is its parent's.
    const top = step.op === 'start' ? undefined : topOf(this.trace.stacks[step.stack ?? 0]);
    const code = top && !step.events && this.file.sources[top.file]?.[top.line]?.trim();
    return el('span.label',
      el('span.op', [who, step.op, step.outcome ?? step.object].filter(Boolean).join(' ')),
      n === this.file.switch && el('span.flag', this.failing ? 'decisive switch' : 'switch undone'),
      this.mark(n) && el('span.flag', this.mark(n)),
      ...(step.events ?? []).slice(0, 8).map((e) => el('span.event', e.text)),
      step.early && el('span.note', 'early'),
      step.blocks && el('span.note', 'blocks'),
      top && el('span.soft', placeOf(top)),
      code && el('span.soft', code));
  }
}

/**
 * Shows a stack, with Go's own frames folded, beside the source of the chosen frame.
 * @param {TraceFile} file
 * @param {Frame[]} stack
 */
function stackView(file, stack) {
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
  draw(topOf(stack), false);
  return el('div.columns', frames, source);
}

/**
 * @param {TraceFile} file
 * @param {Trace} trace
 * @param {number} n
 * @returns {HTMLElement[]} all that is known of step n
 */
function stepView(file, trace, n) {
  const step = trace.steps[n - 1];
  const parts = [el('strong', `Step ${number(n)}: ${trace.goroutines[step.g].name}, ${step.op} ${step.object ?? ''}`), stackView(file, trace.stacks[step.stack ?? 0])];
  /** @param {string} title @param {number} stack */
  const add = (title, stack) => parts.push(el('details', el('summary', title), stackView(file, trace.stacks[stack])));
  for (const e of (step.events ?? []).slice(0, 20)) add(`then it ${e.text}`, e.stack);
  const races = trace.race && (step.fails || n === file.earlier);
  if (races) {
    trace.race.forEach((a, i) => add(`data race: ${i ? 'earlier ' : ''}${a.kind} by ${trace.goroutines[a.g]?.name ?? 'another goroutine'}`, a.stack));
  } else if (step.fails && trace === file.failing) {
    add('then it failed', file.failed_at);
  }
  if (step.fails || races) parts.filter((part) => part instanceof HTMLDetailsElement).slice(trace.race ? -2 : -1).forEach((part) => { part.open = true; });
  return parts;
}

/** @type {Pane|undefined} the one with the selected step */
let active;

/** The arrow keys move the selection, wherever the focus is. @param {KeyboardEvent} event */
function moveSelection(event) {
  const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!move || !active?.element.offsetParent || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  active.reveal(active.rows[active.rowOf(active.selected) + move] ?? active.selected);
}

/**
 * Appends the schedules of a finding, and their controls, to parent.
 * @param {HTMLElement} parent which must be in the document
 * @param {TraceFile} file
 */
function showSchedules(parent, file) {
  const [lanes, detail] = [laneNames(file), el('div.detail')];
  /** @type {Pane[]} */
  const panes = (file.passing ? [file.failing, file.passing] : [file.failing]).map((trace) => new Pane(file, trace, lanes, (pane, n) => {
    active = pane;
    for (const other of panes) {
      other.selected = other === pane ? n : 0;
      other.draw();
    }
    detail.replaceChildren(...stepView(file, trace, n));
  }));
  const [failing, passing] = panes;
  const failure = file.failed || file.failing.steps.findIndex((step) => step.fails) + 1 || file.failing.steps.length;
  const field = /** @type {HTMLInputElement} */ (el('input'));
  Object.assign(field, { type: 'number', min: 1, max: file.failing.steps.length });
  field.addEventListener('change', () => failing.reveal(field.valueAsNumber || 1));
  const tools = el('div.tools',
    !!file.switch && button('Go to the decisive switch', () => failing.reveal(file.switch ?? 1)),
    button('Go to the failure', () => failing.reveal(failure), 'to-failure'),
    el('label', 'Step ', field, el('span.soft', ` of ${number(file.failing.steps.length)}`)));
  if (passing) {
    passing.element.hidden = true;
    tools.prepend(button('Compare with the passing schedule', (toggle) => {
      toggle.ariaPressed = String(passing.element.hidden);
      passing.element.hidden = !passing.element.hidden;
      passing.draw();
      passing.scroller.scrollTop = failing.scroller.scrollTop;
      if (passing.element.hidden && active === passing) failing.reveal(passing.selected);
    }, 'compare'));
    failing.scroller.addEventListener('scroll', () => { passing.scroller.scrollTop = failing.scroller.scrollTop; });
  }
  parent.append(tools, el('div.schedules', el('div.panes', ...panes.map((pane) => pane.element)), detail));
  failing.reveal(file.key?.[0] ?? failure);
}

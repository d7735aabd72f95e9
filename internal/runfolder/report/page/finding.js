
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

/** @param {string} text @param {string} hint @param {string} [classes] */
function commandView(text, hint, classes = '') {
  const code = el('code.command', text);
  const copy = button('Copy', async () => {
    getSelection()?.selectAllChildren(code);
    // A page that is served without TLS has no clipboard of its own.
    const copied = await navigator.clipboard?.writeText(code.textContent ?? '').then(() => true, () => false);
    copy.textContent = copied || document.execCommand('copy') ? 'Copied' : 'Copy the selection';
  }, 'copy');
  return el(`div.replay.${classes}`, el('p.soft', hint), el('p', copy, code));
}

/**
 * A page that is served, or was sent alone, has no replay file beside it. So one command brings its own.
 * @param {Finding} finding
 * @param {Extra} extra
 */
function replayViews(finding, { command, replay }) {
  if (!command) return [];
  const path = decodeURIComponent(location.pathname).replace(/^\/(?=[A-Za-z]:)/, '').replace(/[^/]*$/, '') + finding.replay;
  const word = /^[\w@%+=:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
  const local = location.protocol === 'file:';
  return [
    local && commandView(command.replace('%FILE%', () => word), "To replay it, run this in the test's module:"),
    replay && commandView(`replay=$(mktemp) && echo ${replay} | base64 -d | gunzip > "$replay" && ${command.replace('%FILE%', '"$replay"')}`,
      local ? "Or, without the run's folder, this, which holds the replay:" : "To replay it, run this in the test's module:", 'whole'),
  ];
}

/** @param {Attachment} attachment @param {boolean} open */
function attachmentView({ name, text, cut }, open) {
  const view = el('details.attachment', el('summary', name), el('pre', text), cut && el('p.note', 'The file itself has the rest.'));
  view.toggleAttribute('open', open);
  return view;
}

/**
 * @param {HTMLElement} section which must be in the document
 * @param {Failure} failure
 * @param {Extra} extra
 * @param {TraceFile} [trace]
 */
function showFinding(section, failure, extra, trace) {
  const { finding, group } = failure;
  const facts = [`found in schedule ${number(finding.schedule)}`];
  if (finding.repeats > 1) facts.push(`seen ${number(finding.repeats)} times`);
  if (finding.steps) facts.push(counted(finding.preemptions, 'preemption'), counted(finding.steps, 'step'));
  const notes = [...(trace?.notes ?? (finding.caveat ? [finding.caveat] : [])), ...(extra.missing ?? []).map((name) => `${name} could not be read.`)];
  // The calls of `methods` open its explanation, as they do on the terminal.
  const attachments = Map.groupBy(extra.attachments ?? [], ({ name }) => name === 'calls.txt');
  const others = group.filter((other) => other !== failure);
  section.append(el('div',
    el('h2', kindBadge(failure), ` ${nameOf(finding)} `, el('small.soft', `${finding.package} · ${facts.join(' · ')}`)),
    el('div.labels', ...labels(finding)),
    others.length > 0 && el('p.also', 'The same cause fails ', ...failureLinks(others), '.'),
    ...(attachments.get(true) ?? []).map(({ text }) => el('pre.calls', text)),
    prose('p.cause', trace?.lead ?? (finding.cause ? `${finding.cause}.` : finding.message)),
    trace?.decisive && prose('p.soft.decisive', `At step ${number(trace.switch ?? 0)}, the ${trace.held?.text ?? 'decisive switch'}: ${trace.decisive}.`)));
  if (trace?.failing?.steps?.length) showSchedules(section, trace);

  const files = [finding.patch, finding.replay, finding.trace, ...(finding.files ?? [])].flatMap((path) => (path ? [fileLink(path), ' '] : []));
  section.append(el('div.columns',
    el('div', el('h3', 'The failure'), el('pre.failure', trace?.failure ?? finding.message),
      ...notes.map((note) => el('p.note', note)),
      finding.proof && el(finding.confirmed ? 'p.proof' : 'p.note', finding.proof),
      ...replayViews(finding, extra),
      el('p', ...files)),
    extra.conversation && conversationView(extra.conversation)),
  ...(attachments.get(false) ?? []).map((file) => attachmentView(file, !/\.(json|patch)$/.test(file.name))));
  const unpaired = section.querySelector('.unpaired');
  if (unpaired instanceof HTMLElement) section.querySelector('.conversation')?.scrollTo(0, unpaired.offsetTop - 120);
}

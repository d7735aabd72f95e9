// Walks through a report as a reader would, and returns what it shows. Any browser can run it.
(async () => {
  /** @param {string} selector @returns {string} */
  const text = (selector) => document.querySelector(selector)?.textContent ?? '';
  /** @param {string} selector */
  const click = (selector) => /** @type {HTMLElement|null} */ (document.querySelector(selector))?.click();

  /** @returns {string[]} the places of the rows with a ✗, of which only those in sight are in the document */
  const failingLines = () => {
    const [scroller, places] = [document.querySelector('.failing .scroller'), new Map()];
    for (let top = 0; scroller && top < scroller.scrollHeight; top += scroller.clientHeight) {
      scroller.scrollTop = top;
      scroller.dispatchEvent(new Event('scroll'));
      for (const row of scroller.querySelectorAll('.step.fails')) places.set(row.getAttribute('style'), row.querySelector('.place')?.textContent);
    }
    return [...places.values()].filter(Boolean);
  };

  const page = { headline: text('header .badge'), closing: text('.closing'), red: document.querySelectorAll('.entry .badge.fail').length, failures: [] };
  for (const address of [...document.querySelectorAll('.entry a')].map((a) => a.getAttribute('href'))) {
    location.hash = address;
    while (!document.querySelector(`.finding[data-id="${address.slice(1)}"]`)) await new Promise((resolve) => { setTimeout(resolve, 10); });
    const failure = { id: address.slice(1), lead: text('.cause'), lines: failingLines() };
    click('.to-failure');
    failure.failure = text('.step.selected.fails .place');
    click('.to-switch');
    failure.switch = document.querySelector('.step.selected.switch') ? text('.detail strong') : '';
    failure.held = text('.step.selected.switch .place');
    page.failures.push(failure);
  }
  return JSON.stringify(page);
})()

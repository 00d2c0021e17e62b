// What the page shows. Names and logs are only ever set as text.

/**
 * @typedef {{title: string, passed: boolean, text: string}} Result
 * @typedef {{floats: Float32Array, width: number, height: number, channels: number}} Picture
 */

const MOST_FAILURES = 50;
const MOST_PASSES = 10;
const MOST_CHARACTERS = 4000;
const LONGEST_PICTURE_SIDE = 1024;
/** In ms. Painting takes time from the kernels, so the pause grows for as long as changes keep coming. */
const PAUSE = {least: 20, most: 1000, resetAfter: 250};

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {string} text
 */
function element(tag, text, className = '') {
  const textContent = text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text;
  return Object.assign(document.createElement(tag), {textContent, className});
}

/** @param {HTMLElement[]} children */
function item(...children) {
  const entry = document.createElement('li');
  entry.append(...children);
  return entry;
}

/** @type {Map<string, () => void>} The latest change to each part of the page. */
const changes = new Map();
let [pause, paintedAt] = [PAUSE.least, -Infinity];

function paint() {
  const due = [...changes.values()];
  changes.clear();
  due.forEach(change => change());
  paintedAt = performance.now();
}

/**
 * @param {string} part
 * @param {() => void} change
 */
function later(part, change) {
  if (changes.size === 0) {
    pause = performance.now() - paintedAt > PAUSE.resetAfter ? PAUSE.least : Math.min(2 * pause, PAUSE.most);
    setTimeout(paint, pause);
  }
  changes.set(part, change);
}

/**
 * @param {string} text
 * @param {'good' | 'bad' | ''} tone
 */
export function showState(text, tone) {
  Object.assign(byId('state'), {textContent: text, className: tone});
  paint();
}

/** @param {string} name */
export function showBrowser(name) {
  byId('browser').textContent = name;
}

/** @type {Map<string, HTMLElement>} */
const devices = new Map();

/**
 * @param {string} api
 * @param {string} text Its renderer, or why there is none.
 * @param {boolean} isThere
 */
export function showDevice(api, text, isThere) {
  devices.set(api, item(element('p', `${api}: ${text}`, isThere ? 'detail' : 'detail bad')));
  later('devices', () => byId('devices').replaceChildren(...devices.values()));
}

let [runs, title] = [0, ''];

/** @param {string} name */
export function showRun(name) {
  [runs, title] = [runs + 1, name];
  later('run', () => {
    byId('progress').textContent = runs === 1 ? '1 run' : `${runs} runs`;
    byId('current').textContent = title;
  });
}

/** @type {Map<string, boolean>} Whether each title passed when it last ran. */
const verdicts = new Map();
/** @type {Record<'failures' | 'passes', Map<string, HTMLElement>>} Oldest first. */
const lists = {failures: new Map(), passes: new Map()};

/**
 * It takes the place of an earlier result with its title, so a failure goes once `--watch` sees it mended.
 * @param {Result} result
 */
export function showResult({title, passed, text}) {
  verdicts.set(title, passed);
  Object.values(lists).forEach(list => list.delete(title));
  const [list, most] = passed ? [lists.passes, MOST_PASSES] : [lists.failures, MOST_FAILURES];
  const heading = element('p', `${passed ? '✓' : '✗'} ${title}`, passed ? 'good' : 'bad');
  list.set(title, item(heading, element('pre', text)));
  if (list.size > most) list.delete([...list.keys()][0]);
  later('results', () => {
    const passes = [...verdicts.values()].filter(Boolean).length;
    byId('tally').textContent = `${passes} passed, ${verdicts.size - passes} failed`;
    for (const [id, entries] of Object.entries(lists)) byId(id).replaceChildren(...[...entries.values()].reverse());
    byId('results-section').hidden = false;
  });
}

/**
 * Every `step`th pixel, upright. One channel is grey.
 * @param {Picture} picture
 * @param {number} step
 */
function toImage({floats, width, height, channels}, step) {
  const image = new ImageData(Math.ceil(width / step), Math.ceil(height / step));
  let to = 0;
  for (let row = height - 1; row >= 0; row -= step) {
    for (let column = 0; column < width; column += step) {
      const from = channels * (row * width + column);
      for (let channel = 0; channel < 4; channel++) {
        image.data[to++] = 255 * (channels === 4 ? floats[from + channel] : channel === 3 ? 1 : floats[from]);
      }
    }
  }
  return image;
}

/** @param {Picture} picture Row 0 is the bottom. */
export function showPicture(picture) {
  const caption = `${title} · ${picture.width}×${picture.height}`;
  later('picture', () => {
    const image = toImage(picture, Math.ceil(Math.max(picture.width, picture.height) / LONGEST_PICTURE_SIDE));
    const canvas = Object.assign(/** @type {HTMLCanvasElement} */ (byId('picture')), {width: image.width, height: image.height});
    // This hint keeps the canvas off the GPU, whose reset would blank it.
    canvas.getContext('2d', {willReadFrequently: true})?.putImageData(image, 0, 0);
    byId('caption').textContent = caption;
    byId('picture-section').hidden = false;
  });
}

// The page's end of the socket: it obeys glc's commands in order, and answers when asked.
import {Failure, fail} from '../gl.js';
import * as view from './view.js';
import {WebGlDevice} from './webgl.js';
import {WebGpuDevice} from './webgpu.js';

/**
 * @typedef {'webgl2' | 'webgl1' | 'webgpu'} Api
 * @typedef {WebGlDevice | WebGpuDevice} Device
 * @typedef {{start: number, length: number, channels: number}} Content A part of the payload, in floats.
 * @typedef {{compile: number, link: number, upload: number, download: number}} Timings In ms.
 * @typedef {{op: string} & Record<string, any>} Command Each device gives the types of those that it obeys.
 * @typedef {{op: 'describe', api: Api} | {op: 'finish'} | {op: 'download', id: number, channels: number, picture: boolean}} Ask
 * @typedef {{kind: string, message: string, program?: number, part?: string}} Fault
 * @typedef {{reply: {answer: object} | {failure: Fault}, floats?: Float32Array}} Reply
 */

const API_NAMES = {webgl2: 'WebGL 2', webgl1: 'WebGL 1', webgpu: 'WebGPU'};
/** @type {Record<number, string>} The close codes after which glc wants no new connection. */
const FAREWELLS = {1000: 'glc has finished', 4000: 'Another tab took over'};
const MOST_LOG_BYTES = 1 << 15;
const RETRY_MS = {least: 100, most: 3000};
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

function browserName() {
  // Each also claims to be those that follow it.
  const marks = {
    Edge: /Edg\w*\/(\d+)/,
    Opera: /OPR\/(\d+)/,
    'Samsung Internet': /SamsungBrowser\/(\d+)/,
    Firefox: /(?:Firefox|FxiOS)\/(\d+)/,
    Chrome: /(?:Chrome|CriOS)\/(\d+)/,
    Safari: /(?:Macintosh|iPhone|iPad).*Version\/(\d+)/,
    WebKit: /AppleWebKit\/(\d+)/,
  };
  for (const [name, mark] of Object.entries(marks)) {
    const version = navigator.userAgent.match(mark)?.[1];
    if (version) return `${name} ${version}`;
  }
  return 'an unknown browser';
}

/** @param {number} bytes */
const padded = bytes => 4 * Math.ceil(bytes / 4);

/**
 * A message is the length of a JSON text as a little-endian u32, that text padded to whole words, and then floats.
 * @param {ArrayBuffer} message
 * @returns {{commands: Command[], ask?: Ask, payload: Float32Array}}
 */
function decode(message) {
  const length = new DataView(message).getUint32(0, true);
  return {...JSON.parse(decoder.decode(new Uint8Array(message, 4, length))), payload: new Float32Array(message, 4 + padded(length))};
}

/** @param {Reply} reply */
function encode({reply, floats = new Float32Array()}) {
  const text = encoder.encode(JSON.stringify(reply));
  const start = 4 + padded(text.length);
  const message = new ArrayBuffer(start + floats.byteLength);
  new DataView(message).setUint32(0, start - 4, true);
  new Uint8Array(message, 4, start - 4).fill(' '.charCodeAt(0)).set(text);
  new Float32Array(message, start).set(floats);
  return message;
}

/**
 * @param {unknown} error
 * @param {Device} [device] Where it arose. A lost one fails in misleading ways, so the loss is told instead.
 * @param {number} [program]
 * @returns {Promise<Fault>}
 */
async function faultOf(error, device, program) {
  const loss = await device?.findLoss();
  if (loss) return {kind: 'lost', message: loss};
  const {kind, reason, rejection} = error instanceof Failure ? error : new Failure(String(error), 'error');
  // Chromium ends its logs with a NUL.
  const message = decoder.decode(encoder.encode((rejection?.log ?? reason).replaceAll('\0', '')).subarray(0, MOST_LOG_BYTES));
  return rejection ? {kind, message, program, part: rejection.part} : {kind, message};
}

/** The work of one connection. Nothing passes to the next, since glc drops one whose device hangs. */
class Session {
  /** @type {Map<Api, Device>} */
  devices = new Map();
  /** @type {Device | undefined} */
  current;
  /** @type {Fault | undefined} It stands until the next run begins. */
  fault;
  /** @type {number | null} */
  timerStart = null;

  get device() {
    return this.current ?? fail('no run has begun');
  }

  /** @param {Api} api */
  async open(api) {
    const known = this.devices.get(api);
    if (known && !known.loss) return known;
    known?.close();
    try {
      const device = api === 'webgpu' ? await WebGpuDevice.open() : new WebGlDevice(api);
      this.devices.set(api, device);
      view.showDevice(API_NAMES[api], device.renderer, true);
      return device;
    } catch (error) {
      view.showDevice(API_NAMES[api], (await faultOf(error)).message, false);
      throw error;
    }
  }

  close() {
    this.devices.forEach(device => device.close());
  }

  /**
   * @param {string} title
   * @param {Api} api
   */
  async begin(title, api) {
    view.showRun(title);
    const last = this.current;
    [this.current, this.fault, this.timerStart] = [undefined, undefined, null];
    await last?.reset();
    this.current = await this.open(api);
  }

  /**
   * @param {any} command
   * @param {Float32Array} payload
   */
  async obey(command, payload) {
    if (command.op === 'begin') return this.begin(command.title, command.api);
    if (command.op === 'report') return view.showResult(command);
    if (this.fault) return;
    switch (command.op) {
      case 'build': return this.device.build(command);
      case 'allocate': {
        /** @type {Content | null} */
        const content = command.content;
        if (content && content.start + content.length > payload.length) fail('the content lies past the end of the message');
        return this.device.allocate(command, content ? payload.subarray(content.start, content.start + content.length) : null);
      }
      case 'draw': return this.device.draw(command);
      case 'free': return this.device.free(command.id);
      case 'swap': return this.device.swap(command.ids);
      case 'startTimer':
        await this.device.wait();
        this.timerStart = performance.now();
        return;
      default: fail(`there is no command \`${command.op}\``);
    }
  }

  /**
   * @param {Api} api
   * @returns {Promise<Reply>}
   */
  async describe(api) {
    let device;
    try {
      device = await this.open(api);
      return {reply: {answer: {browser: browserName(), timerQueries: false, ...await device.describe()}}};
    } catch (error) {
      return {reply: {failure: await faultOf(error, device)}};
    }
  }

  /**
   * @param {Exclude<Ask, {op: 'describe'}>} ask
   * @returns {Promise<Reply>}
   */
  async conclude(ask) {
    const {device, timerStart} = this;
    await device.wait();
    const waited = performance.now();
    const read = ask.op === 'download' ? await device.download(ask.id, ask.channels) : undefined;
    if (read) device.timings.download += performance.now() - waited;
    await device.check();
    if (ask.op === 'download' && ask.picture && read && 'width' in read) view.showPicture(/** @type {view.Picture} */ (read));
    const answer = {...device.timings, timed: timerStart === null ? null : waited - timerStart};
    [device.timings, this.timerStart] = [{compile: 0, link: 0, upload: 0, download: 0}, null];
    return {reply: {answer}, floats: read?.floats};
  }

  /**
   * @param {ArrayBuffer} message
   * @returns {Promise<ArrayBuffer | undefined>}
   */
  async handle(message) {
    const {commands, ask, payload} = decode(message);
    for (const command of commands) {
      try {
        await this.obey(command, payload);
      } catch (error) {
        this.fault ??= await faultOf(error, this.current, command.id);
      }
    }
    if (!ask) return;
    if (ask.op === 'describe') return encode(await this.describe(ask.api));
    try {
      if (!this.fault) return encode(await this.conclude(ask));
    } catch (error) {
      this.fault = await faultOf(error, this.current);
    }
    return encode({reply: {failure: this.fault}});
  }
}

/** @type {Promise<WakeLockSentinel | undefined> | undefined} */
let wakeLock;
let isOver = false;

/** A phone that sleeps drops the socket. Browsers release the lock when the page is hidden, and may refuse it. */
function stayAwake() {
  if (!isOver && !document.hidden) wakeLock = navigator.wakeLock?.request('screen').catch(() => undefined);
}

/** @param {number} retryMs The pause before the next try, should this one fail. */
function connect(retryMs) {
  const address = new URL('socket', location.href);
  const socket = new WebSocket(address.href.replace(/^http/, 'ws'));
  const session = new Session();
  let queue = Promise.resolve();
  socket.binaryType = 'arraybuffer';
  socket.onopen = () => {
    retryMs = RETRY_MS.least;
    view.showState('Connected', 'good');
  };
  socket.onmessage = ({data}) => {
    queue = queue.then(async () => {
      const reply = await session.handle(data);
      if (reply && socket.readyState === WebSocket.OPEN) socket.send(reply);
    }).catch(error => {
      // Whether a message that cannot be read wants a reply is unknown, so only a close can tell glc.
      console.error(error);
      socket.close(4001);
    });
  };
  socket.onclose = ({code}) => {
    // The last reports may still be in the queue, and a hung device may be holding it up.
    session.close();
    queue.then(() => session.close());
    isOver = code in FAREWELLS;
    view.showState(FAREWELLS[code] ?? 'No connection to glc; trying again…', isOver ? '' : 'bad');
    if (isOver) wakeLock?.then(lock => lock?.release());
    else setTimeout(connect, retryMs, Math.min(2 * retryMs, RETRY_MS.most));
  };
}

view.showBrowser(browserName());
document.addEventListener('visibilitychange', stayAwake);
stayAwake();
connect(RETRY_MS.least);

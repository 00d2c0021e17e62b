// Calls take turns on one glc process. Another starts only while that one waits for a `reference`, which may itself
// be waiting for a call.
import {clearTimeout, setTimeout} from 'node:timers';
import {Server, Undelivered} from './server.js';

/** @import {Launch} from './binary.js' */
/** @import {Parcel} from './parcel.js' */

/** Jest loads this module anew for each test file, so processes that stayed would pile up. */
export const IDLE_MS = 10_000;
/** If each call with a reference could overtake at once, a batch of them would start a process apiece. */
const PATIENCE_MS = 1000;

/**
 * @typedef {object} Call
 * @property {((question: Parcel) => Promise<Parcel>) | undefined} answer
 * @property {(value: void) => void} start
 * @property {'working' | 'asking' | 'stalled'} state
 */

/** @type {Call[]} */
const queued = [];
/** @type {Set<Call>} */
const started = new Set();
/** @type {{server: Server, key: string, timer: NodeJS.Timeout} | undefined} */
let idle;

function startNext() {
  const states = [...started].map(({state}) => state);
  if (states.includes('working')) return;
  const at = queued.findIndex(({answer}) => !answer || !states.includes('asking'));
  if (at < 0) return;
  const [next] = queued.splice(at, 1);
  started.add(next);
  next.start();
}

/**
 * Gives the idle process if it was launched as `key` says, and else ends it.
 * @param {string} [key]
 */
function takeIdle(key) {
  const taken = idle;
  idle = undefined;
  clearTimeout(taken?.timer);
  if (taken && taken.key === key && !taken.server.hasEnded) return taken.server;
  taken?.server.close();
  return undefined;
}

/**
 * @param {Call} call
 * @param {() => Promise<Parcel>} answer
 */
async function whileAsking(call, answer) {
  /** @param {Call['state']} state */
  const enter = state => {
    call.state = state;
    startNext();
  };
  enter('asking');
  const timer = setTimeout(enter, PATIENCE_MS, 'stalled');
  try {
    return await answer();
  } finally {
    clearTimeout(timer);
    enter('working');
  }
}

/**
 * @param {Call} call
 * @param {Launch} launch
 * @param {Parcel} request
 * @returns {Promise<Parcel>}
 */
async function converse(call, launch, request) {
  // glc and its drivers read the environment only at their start.
  const {key} = launch;
  const reused = takeIdle(key);
  const server = reused ?? new Server(launch);
  let reply;
  try {
    reply = await server.exchange(request);
  } catch (error) {
    if (reused && error instanceof Undelivered) return converse(call, launch, request);
    throw error;
  }
  const {answer} = call;
  while (answer && 'inputs' in reply.message) {
    /** @type {Parcel} */
    const question = reply;
    reply = await server.exchange(await whileAsking(call, () => answer(question)));
  }
  takeIdle();
  idle = {server, key, timer: setTimeout(takeIdle, IDLE_MS).unref()};
  return reply;
}

/**
 * Sends a request in its turn, and gives the reply.
 * @param {Launch} launch
 * @param {Parcel} request
 * @param {Call['answer']} [answer] Answers glc's questions for a reference, and never rejects.
 */
export async function call(launch, request, answer) {
  /** @type {Call} */
  const turn = {answer, state: 'working', start() {}};
  await new Promise(start => {
    queued.push(Object.assign(turn, {start}));
    startNext();
  });
  try {
    return await converse(turn, launch, request);
  } finally {
    started.delete(turn);
    startNext();
  }
}

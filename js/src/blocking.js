// TensorFlow.js launches kernels synchronously. So a thread talks to glc, while this one sleeps.
import {join} from 'node:path';
import {setTimeout} from 'node:timers';
import {fileURLToPath} from 'node:url';
import {MessageChannel, Worker, receiveMessageOnPort} from 'node:worker_threads';
import {IDLE_MS} from './client.js';
import {GlcError} from './error.js';

/** @import {Launch} from './binary.js' */
/** @import {Parcel} from './parcel.js' */

const PULSE_MS = 500;
/** A sleeping thread gets no event when another dies, so it counts the pulses that it misses. */
const MOST_MISSED = 60;

function startThread() {
  const pulse = new Int32Array(new SharedArrayBuffer(4));
  const {port1: port, port2} = new MessageChannel();
  const workerData = {port: port2, pulse, pulseMs: PULSE_MS};
  // This process's flags, such as `--input-type` and loaders, are not meant for that script.
  const worker = new Worker(join(fileURLToPath(import.meta.url), '../blocking-thread.js'), {workerData, transferList: [port2], execArgv: []});
  worker.on('error', () => worker === thread?.worker && stopThread()).unref();
  // By then the thread has ended its idle glc.
  return {worker, port, pulse, timer: setTimeout(() => worker === thread?.worker && stopThread(), 2 * IDLE_MS).unref()};
}

/** @type {ReturnType<typeof startThread> | undefined} */
let thread;

function stopThread() {
  thread?.worker.terminate();
  thread = undefined;
}

/**
 * Sends a request, and blocks until its reply has come.
 * @param {Launch} launch
 * @param {Parcel} request
 * @returns {Parcel}
 */
export function callSync(launch, request) {
  const {port, pulse, timer} = thread ??= startThread();
  port.postMessage({launch, request});
  for (let missed = 0; missed < MOST_MISSED;) {
    const seen = Atomics.load(pulse, 0);
    const {reply, failure} = receiveMessageOnPort(port)?.message ?? {};
    if (reply || failure) timer.refresh();
    if (reply) return reply;
    if (failure) throw new GlcError(null, [], failure);
    missed = Atomics.wait(pulse, 0, seen, 2 * PULSE_MS) === 'timed-out' ? missed + 1 : 0;
  }
  stopThread();
  throw new GlcError(null, [], 'the thread that talks to glc has stopped');
}

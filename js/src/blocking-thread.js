// The thread of blocking.js. Its pulse wakes the caller, with a reply or as a sign of life.
import {workerData} from 'node:worker_threads';
import {call} from './client.js';

/** @type {{port: import('node:worker_threads').MessagePort, pulse: Int32Array, pulseMs: number}} */
const {port, pulse, pulseMs} = workerData;

function beat() {
  Atomics.add(pulse, 0, 1);
  Atomics.notify(pulse, 0);
}

setInterval(beat, pulseMs);
port.on('message', async ({launch, request}) => {
  try {
    const reply = await call(launch, request);
    port.postMessage({reply}, reply.arrays.map(({buffer}) => /** @type {ArrayBuffer} */ (buffer)));
  } catch (error) {
    port.postMessage({failure: /** @type {Error} */ (error).message});
  }
  beat();
});

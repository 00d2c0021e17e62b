import {readFileSync} from 'node:fs';
import {createRequire} from 'node:module';
import '@tensorflow/tfjs-backend-cpu';
import * as tf from '@tensorflow/tfjs-core';

const load = createRequire(import.meta.url);
const STOCK = '@tensorflow/tfjs-backend-webgl';
/** These hand on their input's storage, and read nothing. */
const VIEWS = ['Cast', 'Identity', 'Reshape'];

function takeWebglKernels() {
  const kernels = tf.getKernelsForBackend('webgl');
  for (const {kernelName} of kernels) tf.unregisterKernel(kernelName, 'webgl');
  return kernels;
}

/**
 * @param {tf.KernelConfig} kernel
 * @returns {tf.KernelConfig}
 */
function onCpu({kernelName, kernelFunc}) {
  return {
    kernelName,
    backendName: 'webgl',
    kernelFunc(call) {
      if (!VIEWS.includes(kernelName)) /** @type {any} */ (call.backend).warnOfRounding(kernelName, Object.values(call.inputs ?? {}));
      return kernelFunc(call);
    },
  };
}

/** Puts the CPU's kernels in place of TensorFlow.js's own for `webgl`, and keeps the project's. */
export function replaceStockKernels() {
  const earlier = takeWebglKernels();
  // If the project were the first to load it, its kernels would come back.
  load(STOCK);
  takeWebglKernels();
  // A project may replace a stock kernel under the same name, so only its source tells whose it is.
  const stockSource = earlier.length > 0 ? readFileSync(load.resolve(STOCK), 'utf8') : '';
  const own = earlier.filter(({kernelFunc}) => !stockSource.includes(String(kernelFunc)));
  // A project's kernel for `cpu` must not stand in for the one under test. The core exports the names of its ops.
  const wanted = new Set(/** @type {unknown[]} */ (Object.values(tf)));
  for (const {kernelName} of own) wanted.delete(kernelName);
  const fallbacks = tf.getKernelsForBackend('cpu').filter(({kernelName}) => wanted.has(kernelName)).map(onCpu);
  for (const kernel of [...own, ...fallbacks]) tf.registerKernel(kernel);
}

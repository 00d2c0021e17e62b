import '@tensorflow/tfjs-backend-webgl';
import type {MathBackendWebGL} from '@tensorflow/tfjs-backend-webgl';
import * as tf from '@tensorflow/tfjs-core';
import {RowMaxProgram} from './program';

tf.registerKernel({
  kernelName: 'RowMax',
  backendName: 'webgl',
  kernelFunc: ({inputs, attrs, backend}) =>
    (backend as MathBackendWebGL).runWebGLProgram(new RowMaxProgram(inputs.x!.shape), [inputs.x!], 'float32', [[attrs!.factor as number]]),
});

export const rowMax = (x: tf.Tensor, factor = 1) => tf.engine().runKernel('RowMax', {x}, {factor}) as tf.Tensor;

/** The kernel between stock ops, on values that a float holds exactly. */
export async function demo(): Promise<number[]> {
  await tf.setBackend('webgl');
  const x = tf.sub(tf.mod(tf.mul(tf.range(0, 35), 7), 24), 21);
  return Array.from(await tf.add(rowMax(tf.reshape(x, [7, 5]), 0.25), 1).data());
}

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {afterEach, test} from 'node:test';
import * as tf from '@tensorflow/tfjs-core';
import {GlcError, test as testProgram} from '../src/index.js';
import {record} from '../src/record.js';
import {configure} from '../src/tfjs.js';
import {setEnv, wrapper} from './processes.js';
import {root, scratchFolder} from './support.js';

afterEach(() => configure());

const elementwise = (shape, value, more) => ({variableNames: ['x'], outputShape: shape, userCode: `void main() { setOutput(${value}); }`, ...more});
const launch = (...args) => tf.engine().makeTensorFromTensorInfo(tf.backend().compileAndRun(...args));
const apply = (x, value, ...rest) => launch(elementwise(x.shape, value), [x], ...rest);

test('a program runs between ops of the CPU, and leaves nothing behind', async () => {
  assert.equal(await tf.setBackend('webgl'), true);
  const before = [tf.memory().numTensors, tf.backend().numDataIds()];
  const result = tf.tidy(() => {
    const x = tf.reshape(tf.abs(tf.range(-6, 0)), [2, 3]);
    const customUniforms = [{name: 'k', type: 'float'}, {name: 'n', type: 'ivec2'}];
    const program = elementwise(x.shape, 'k * getXAtOutCoords() + float(n.y)', {customUniforms, packedInputs: true, packedOutput: true, size: 6, name: 7});
    const {dataId, shape, dtype} = tf.backend().runWebGLProgram(program, [x], 'float32', [[2], [0, 1.9]]);
    return tf.sum(tf.engine().makeTensorFromDataId(dataId, shape, dtype), 1);
  });
  assert.deepEqual(await result.array(), [33, 15]);
  result.dispose();
  assert.deepEqual([tf.memory().numTensors, tf.backend().numDataIds()], before);
});

test('a kernel that is registered for webgl is found', () => {
  const kernelFunc = ({inputs: {x}, backend}) => (backend.shouldExecuteOnCPU([x]) || x.size === 1
    ? backend.makeOutput(x.shape, x.dtype, backend.texData.get(x.dataId).values.map(value => -value))
    : backend.runWebGLProgram(elementwise(x.shape, '3.0 * getXAtOutCoords()'), [x], x.dtype));
  tf.registerKernel({kernelName: 'Triple', backendName: 'webgl', kernelFunc});
  assert.deepEqual(tf.engine().runKernel('Triple', {x: tf.tensor([1, 2])}).arraySync(), [3, 6]);
  assert.deepEqual(tf.engine().runKernel('Triple', {x: tf.tensor([1])}).arraySync(), [-1]);
});

test('outputs have their dtype, and may be empty', () => {
  const x = tf.tensor([1, 2, 3], [3], 'int32');
  assert.deepEqual(apply(x, '-0.5 * getXAtOutCoords()').dataSync(), Int32Array.of(0, -1, -1));
  assert.deepEqual(apply(x, 'float(getXAtOutCoords() > 1.0)', 'bool').dataSync(), Uint8Array.of(0, 1, 1));
  assert.deepEqual(apply(tf.zeros([2, 0]), 'no code').dataSync(), new Float32Array());
  assert.throws(() => apply(tf.complex([1], [2]), '0.0', 'float32'), /cannot read complex64/);
});

test('an int32 result is not rounded for the next kernel, and an op on it warns', context => {
  const warn = context.mock.method(console, 'warn', () => {});
  const half = apply(tf.tensor([3], [1], 'int32'), '0.5 * getXAtOutCoords()');
  assert.deepEqual([apply(tf.reshape(half, []), '4.0 * getXAtOutCoords()').arraySync(), warn.mock.callCount()], [6, 0]);
  tf.neg(half);
  assert.match(warn.mock.calls[0].arguments[0], /Neg reads the rounded values/);
});

test('a fault throws its diagnostic, and a warning is printed once', context => {
  const x = tf.tensor([1, 2]);
  const held = tf.backend().numDataIds();
  const faulty = elementwise([2], '', {userCode: `
    void main() {
      setOutput(getXAtOutCoords() * 2);
    }`});
  assert.throws(() => launch(faulty, [x]), error => error instanceof GlcError && /type-mismatch[^]*tfjs.test.js:\d+/.test(error.message));
  assert.equal(tf.backend().numDataIds(), held);

  const warn = context.mock.method(console, 'warn', () => {});
  const unused = elementwise([2], 'getXAtOutCoords()', {customUniforms: [{name: 'k', type: 'float'}]});
  for (const k of [1, 2]) launch(unused, [x], 'float32', [[k]]);
  assert.deepEqual(warn.mock.calls.map(({arguments: [text]}) => text.split(':')[0]), ['warning[unused-uniform]']);
});

test('options and flags choose the device', () => {
  const x = tf.tensor([0.1, 2049]);
  const flags = () => ['WEBGL_VERSION', 'WEBGL_PACK', 'WEBGL_MAX_TEXTURE_SIZE', 'WEBGL_RENDER_FLOAT32_ENABLED'].map(name => tf.env().get(name));
  assert.deepEqual([flags(), apply(x, 'float(__VERSION__)').arraySync()[0]], [[2, true, 16384, true], 300]);
  configure({target: 'webgl1', profile: 'half-float'});
  assert.deepEqual([flags(), apply(x, 'float(__VERSION__)').arraySync()[0]], [[1, true, 4096, false], 100]);
  assert.equal(apply(x, 'getXAtOutCoords()').arraySync()[1], 2048);
  configure();
  tf.env().set('WEBGL_VERSION', 1);
  assert.equal(apply(x, 'float(__VERSION__)').arraySync()[0], 100);

  configure({sanitize: true});
  assert.throws(() => apply(x, 'getX(getOutputCoords() + 1)'), /out-of-range-read/);
  assert.throws(() => configure({sanitise: true}), /no option sanitise/);
});

test('a crash fails one launch', context => {
  const x = tf.tensor([1]);
  const marker = path.join(scratchFolder(), 'crashed');
  setEnv(context, 'GLC_BINARY', wrapper(`[ -e '${marker}' ] || { touch '${marker}'; head -c 1 >/dev/null; kill -9 $$; }`));
  assert.throws(() => apply(x, '2.0'), {name: 'GlcError', message: /SIGKILL/});
  assert.deepEqual(apply(x, '2.0').arraySync(), [2]);
});

test('what record() saves passes glc test', async () => {
  configure({target: 'webgl1'});
  const recording = record(tf.backend());
  apply(apply(tf.tensor([1, 2, 3], [3], 'int32'), '0.5 * getXAtOutCoords()'), '4.0 * getXAtOutCoords()');
  recording.stop();
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(recording.files())) fs.writeFileSync(path.join(folder, name), content);
  const {tests} = await testProgram(folder);
  assert.deepEqual(tests.map(({target, status}) => `${target} ${status}`), ['webgl1 passed', 'webgl1 passed']);
});

const stock = "await import('@tensorflow/tfjs-backend-webgl');";
const own = `
  const kernelFunc = ({backend}) => backend.runWebGLProgram({variableNames: [], outputShape: [], userCode: 'void main() { setOutput(7.0); }'}, [], 'float32');
  tf.registerKernel({kernelName: 'Neg', backendName: 'webgl', kernelFunc});
  tf.registerKernel({kernelName: 'OnlyCpu', backendName: 'cpu', kernelFunc});`;
const ours = "await import('./src/tfjs.js');";
for (const [order, steps] of Object.entries({first: [ours, stock, own], last: [stock, own, ours], between: [own, ours, stock]})) {
  test(`a project's kernel replaces a stock one when glc is imported ${order}`, () => {
    const script = `
      const tf = await import('@tensorflow/tfjs-core');
      ${steps.join('\n')}
      console.log(tf.getBackend(), tf.sum(tf.slice(tf.add(tf.neg(1), tf.ones([200])), 1, 2)).arraySync(), tf.getKernel('OnlyCpu', 'webgl'));`;
    const options = {cwd: path.join(root, 'js'), encoding: 'utf8', stdio: 'pipe', env: {...process.env, FORCE_COLOR: '0'}};
    assert.equal(execFileSync(process.execPath, ['--input-type=module', '--eval', script], options), 'webgl 16 undefined\n');
  });
}

import assert from 'node:assert/strict';
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';
import {test} from 'node:test';
import {record} from '../src/record.js';
import {glc, loadTensorFlow, openPage, scratchFolder} from './support.js';

const COPY = 'void main() { setOutput(getXAtOutCoords()); }';

/** Runs `work` in a page that has TensorFlow.js, `record`, and `launch` for a kernel with the input `x`. */
async function inBrowser(context, version, work) {
  const {page, close} = await openPage('');
  context.after(close);
  await loadTensorFlow(page, version);
  await page.evaluate(async () => {
    window.record = (await import('/src/record.js')).record;
    window.launch = (userCode, x, fields = {}) => {
      const output = tf.backend().compileAndRun({variableNames: ['x'], outputShape: x.shape, userCode, ...fields}, [x]);
      return tf.engine().makeTensorFromTensorInfo(output);
    };
  });
  return page.evaluate(work, COPY);
}
/* global launch */

function written(files) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
  return folder;
}

const assertPasses = (files, count = Object.keys(files).length) =>
  assert.match(glc('test', written(files)), new RegExp(`^${count} passed, 0 failed$`, 'm'));

function assertRefused(files, wanted) {
  const {status, stderr} = spawnSync(process.env.GLC_BINARY, ['check', written(files)], {encoding: 'utf8'});
  assert.equal(status, 1);
  assert.match(stderr, wanted);
}

test('a recording keeps the sign of zero and the shortest form of each number', async context => {
  const {page, close} = await openPage('');
  context.after(close);
  await loadTensorFlow(page, 2);
  const [text] = await page.evaluate(async () => {
    const recording = (await import('/src/record.js')).record(tf.backend());
    tf.abs(tf.tensor([-0, 0, 0.1, -1e-7, 3]));
    return Object.values(recording.files());
  });
  assert.deepEqual(JSON.parse(text).inputs.A.data, [-0, 0, 0.1, -1e-7, 3]);
});

test('a kernel that fails to compile is saved with no result, however large or random', async context => {
  const {files, errors} = await inBrowser(context, 2, () => {
    const recording = record(tf.backend(), {maxElements: 8});
    const errors = [[1, 2, 3, 4, 5], [1, 2, 3, 4, 5], Array(9).fill(1)].map(values => {
      try {
        return launch('void main() { setOutput(random(0.5) * gain); }', tf.tensor(values), {name: 'amplify'});
      } catch (error) {
        return error.message;
      }
    });
    return {files: recording.files(), errors};
  });
  errors.forEach(message => assert.match(message, /Failed to compile/));
  assert.deepEqual(Object.keys(files), ['001-amplify-failed.json', '002-amplify-failed.json']);
  const [small, large] = Object.values(files).map(text => JSON.parse(text));
  assert.deepEqual([small.inputs.x.data, small.expected], [[1, 2, 3, 4, 5], undefined]);
  assert.deepEqual(large.inputs.x, {shape: [9], dtype: 'float32'});
  assertRefused(files, /`gain`/);
});

test('a kernel that is compiled ahead is recorded only once it runs', async context => {
  const {ahead, files, skipped} = await inBrowser(context, 2, () => {
    const predict = () => tf.tidy(() => void tf.exp(tf.neg(tf.tensor([0, 1, 2, 3, 4, 5], [2, 3]))));
    const recording = record(tf.backend());
    tf.env().set('ENGINE_COMPILE_ONLY', true);
    predict();
    tf.env().set('ENGINE_COMPILE_ONLY', false);
    tf.backend().checkCompileCompletion();
    tf.backend().getUniformLocations();
    const ahead = {files: recording.files(), skipped: [...recording.skipped]};
    predict();
    return {ahead, files: recording.files(), skipped: recording.skipped};
  });
  assert.deepEqual(ahead.files, {});
  assert.deepEqual(ahead.skipped.map(({reason}) => reason), Array(2).fill('it has been compiled, but has not run'));
  assert.deepEqual(Object.keys(files), ahead.skipped.map(({name}) => `${name}.json`));
  assert.deepEqual(skipped, []);
  assert.deepEqual(JSON.parse(Object.values(files)[1]).inputs.A.data.map(Math.abs), [0, 1, 2, 3, 4, 5]);
  assertPasses(files);
});

test('a broken kernel that is compiled ahead is saved, and never gets a result', async context => {
  const [ahead, later] = await inBrowser(context, 2, () => {
    const recording = record(tf.backend());
    return [true, false].map(isAhead => {
      tf.env().set('ENGINE_COMPILE_ONLY', isAhead);
      if (!isAhead) tf.backend().getUniformLocations();
      launch('void main() { setOutput(gain); }', tf.tensor([1, 2, 3, 4, 5]), {name: 'amplify'});
      return recording.files();
    });
  });
  for (const [files, data] of [[ahead, undefined], [later, [1, 2, 3, 4, 5]]]) {
    assert.deepEqual(Object.keys(files), ['001-amplify-failed.json']);
    const {inputs, expected} = JSON.parse(files['001-amplify-failed.json']);
    assert.deepEqual([inputs.x.data, expected], [data, undefined]);
    assertRefused(files, /`gain`/);
  }
});

test('the packed and unpacked forms of one code are kept apart', async context => {
  const files = await inBrowser(context, 2, copy => {
    const recording = record(tf.backend());
    const x = tf.tensor([1, 2, 3, 4, 5, 6], [2, 3]);
    for (const packed of [false, true, undefined]) launch(copy, x, {packedInputs: packed, packedOutput: packed});
    launch(copy, x, {enableShapeUniforms: true});
    return recording.files();
  });
  const forms = Object.values(files).map(text => JSON.parse(text)).map(each => [each.packedOutput, each.enableShapeUniforms]);
  assert.deepEqual(forms, [[undefined, undefined], [true, undefined], [undefined, true]]);
  assertPasses(files);
});

test('files are named for the kernel, the class or the calling function', async context => {
  const {names, isRestored} = await inBrowser(context, 2, copy => {
    const program = size => ({variableNames: ['x'], outputShape: [size], userCode: copy});
    class Detector {
      _compileAndRun(size) {
        return tf.tidy(() => void tf.backend().compileAndRun(program(size), [tf.ones([size])]));
      }

      findCorners() {
        tf.tidy(() => [6].map(size => this._compileAndRun(size)));
      }
    }
    class Sharpen {}
    tf.registerKernel({kernelName: 'Blur', backendName: 'webgl', kernelFunc: ({inputs, backend}) => backend.runWebGLProgram(program(5), [inputs.x], 'float32')});
    const methods = () => [tf.backend().runWebGLProgram, tf.backend().compileAndRun, tf.engine().runKernel];
    const before = methods();
    const recording = record(tf.backend());
    tf.engine().runKernel('Blur', {x: tf.ones([5])});
    new Detector().findCorners();
    tf.backend().compileAndRun(Object.assign(new Sharpen(), program(7)), [tf.ones([7])]);
    tf.add(tf.ones([8]), tf.ones([8]));
    recording.stop();
    tf.abs(tf.ones([9]));
    return {names: Object.keys(recording.files()), isRestored: methods().every((method, at) => method === before[at])};
  });
  assert.deepEqual(names, ['001-Blur.json', '002-findCorners.json', '003-Sharpen.json', '004-Add-BinaryOpPackedProgram.json']);
  assert.ok(isRestored);
});

/** The CPU backend, on which each program gives its first input. */
function cpuBackend() {
  const require = createRequire(import.meta.url);
  const {MathBackendCPU} = require('@tensorflow/tfjs-backend-cpu');
  const backend = new MathBackendCPU();
  backend.compileAndRun = backend.runWebGLProgram = ({outputShape}, [{dataId}]) =>
    backend.makeTensorInfo(outputShape, 'float32', backend.readSync(dataId));
  return {backend, tensor: values => backend.makeTensorInfo([values.length], 'float32', Float32Array.from(values))};
}

test('a backend with no textures is recorded too', () => {
  const {backend, tensor} = cpuBackend();
  const recording = record(backend);
  const customUniforms = [{name: 'unused', type: 'float'}];
  function copyTwice() {
    for (const value of [NaN, Infinity]) {
      backend.compileAndRun({variableNames: ['x'], outputShape: [2], customUniforms, userCode: COPY}, [tensor([0.1, 2])], undefined, [[value]]);
    }
  }
  copyTwice();
  assert.deepEqual(Object.keys(recording.files()), ['001-copyTwice.json', '002-copyTwice.json']);
  assertPasses(recording.files());
});

test("glc's own backend is recorded for its target, with the inputs of a fault", async () => {
  const [{configure}, tf] = [await import('../src/tfjs.js'), await import('@tensorflow/tfjs-core')];
  configure({target: 'webgl1', sanitize: true});
  const kernelFunc = ({inputs: {x}, attrs: {by}, backend}) => backend.compileAndRun(
    {variableNames: ['x'], outputShape: x.shape, userCode: `void main() { setOutput(getX(getOutputCoords() + ${by})); }`}, [x]);
  tf.registerKernel({kernelName: 'Shift', backendName: 'webgl', kernelFunc});
  const shift = by => tf.engine().runKernel('Shift', {x: tf.tensor([1, 2, 3])}, {by});
  const recording = record(tf.backend());
  shift(0);
  assert.throws(() => shift(1), /getX/);
  recording.stop();
  const {'002-Shift-failed.json': failed, ...passing} = recording.files();
  assert.deepEqual(JSON.parse(failed).inputs.x.data, [1, 2, 3]);
  assert.deepEqual(JSON.parse(passing['001-Shift.json']).targets, ['webgl1']);
  assertPasses(passing, 1);
});

test('no file is too large for glc', () => {
  const {backend, tensor} = cpuBackend();
  const recording = record(backend, {maxElements: Infinity});
  // Each value takes 23 characters, so two tensors of 750,000 pass 32 MiB, as does one of twice that.
  for (const size of [750_000, 1_500_000]) {
    backend.runWebGLProgram({name: 'copy', variableNames: ['x'], outputShape: [size], userCode: COPY}, [tensor(Array(size).fill(-1e20))], 'float32');
  }
  backend.runWebGLProgram({name: 'long', variableNames: ['x'], outputShape: [1], userCode: COPY.padEnd(2 ** 20 + 1)}, [tensor([1])], 'float32');
  assert.deepEqual(Object.keys(recording.files()), ['001-copy.json', '001-copy.expected.json']);
  assert.deepEqual(recording.skipped, [
    {name: '002-copy', reason: 'a tensor takes more than 32 MiB as text'},
    {name: '003-long', reason: 'its code is longer than 1 MiB'},
  ]);
  assertPasses(recording.files(), 1);
});

for (const version of [2, 1]) {
  test(`a picture keeps its channels on WebGL ${version}`, async context => {
    const {files, results} = await inBrowser(context, version, () => {
      const picture = new ImageData(Uint8ClampedArray.from({length: 5 * 13 * 4}, (_, at) => at % 256), 13, 5);
      const recording = record(tf.backend());
      const results = [true, false].map(isPacked => {
        tf.env().set('WEBGL_PACK', isPacked);
        return [...tf.browser.fromPixels(picture, 4).dataSync()];
      });
      return {files: recording.files(), results};
    });
    const bytes = Array.from({length: 5 * 13 * 4}, (_, at) => at % 256);
    assert.deepEqual(results, [bytes, bytes]);
    for (const {inputs: {A}} of Object.values(files).map(text => JSON.parse(text))) {
      assert.deepEqual([A.dtype, A.shape, A.data.map(value => Math.round(255 * value))], ['rgba8', [5, 13, 4], bytes]);
    }
    assertPasses(files, 2);
  });

  test(`kernels recorded from a convolutional model on WebGL ${version} pass glc test`, async context => {
    const {page, close} = await openPage('');
    context.after(close);
    await loadTensorFlow(page, version);
    const {files, plain, recorded} = await page.evaluate(async () => {
      const weights = (shape, seed) => tf.randomUniform(shape, -0.5, 0.5, 'float32', seed);
      const predict = () => tf.tidy(() => {
        const features = tf.maxPool(tf.relu(tf.add(tf.conv2d(weights([1, 13, 13, 3], 1), weights([3, 3, 3, 8], 2), 1, 'same'), weights([8], 3))), 2, 2, 'same');
        const mixed = tf.conv2d(tf.depthwiseConv2d(features, weights([3, 3, 8, 1], 4), 1, 'same'), weights([1, 1, 8, 4], 5), 1, 'valid');
        const scores = tf.softmax(tf.matMul(tf.reshape(mixed, [1, -1]), weights([196, 10], 6)));
        return [...scores.dataSync(), ...tf.argMax(scores, 1).dataSync()];
      });
      const recording = (await import('/src/record.js')).record(tf.backend());
      const recorded = predict();
      recording.stop();
      const saved = await navigator.storage.getDirectory();
      await recording.save(saved);
      const files = {};
      for await (const [name, handle] of saved) files[name] = await (await handle.getFile()).text();
      return {files, recorded, plain: predict()};
    });
    assert.deepEqual(recorded, plain);
    for (const kind of ['Conv', 'Pool', 'MatMul', 'ArgMinMax']) assert.ok(Object.keys(files).some(name => name.includes(kind)), `${kind} in ${Object.keys(files)}`);
    assertPasses(files);
  });
}

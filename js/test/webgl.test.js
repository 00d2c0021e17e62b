import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {test} from 'node:test';
import {assertMatches, examples, glc, loadTensorFlow, openPage, root, scratchFolder} from './support.js';

const programs = path.join(root, 'programs');

for (const folder of ['programs', 'tests/programs']) {
  test(`--emit js gives the expected values of ${folder}`, async context => {
    const built = scratchFolder();
    const {page, close} = await openPage(built);
    context.after(close);
    for await (const {stem, target, inputs, expected} of examples(path.join(root, folder), built, 'js')) {
      await context.test(stem, async () => {
        const [first, second] = await page.evaluate(async ({stem, target, inputs}) => {
          const gl = window[target] ??= document.createElement('canvas').getContext(target === 'webgl1' ? 'webgl' : 'webgl2');
          const kernel = (await import(`/built/${stem}.mjs`)).createKernel(gl);
          const results = [[...kernel.run(inputs)], [...kernel.run(inputs)]];
          kernel.dispose();
          return results;
        }, {stem, target, inputs});
        assertMatches(first, expected);
        assert.deepEqual(second, first);
      });
    }
    const declarations = fs.readdirSync(built).filter(name => name.endsWith('.d.mts')).map(name => path.join(built, name));
    assert.ok(declarations.length > 0);
    execFileSync('npx', ['tsc', '--noEmit', '--strict', '--types', 'node', ...declarations], {cwd: path.join(root, 'js')});
  });
}

test('--emit js takes uniforms, keeps half floats, and refuses misuse', async context => {
  const built = scratchFolder();
  const {page, close} = await openPage(built);
  context.after(close);
  glc('build', path.join(programs, 'polynomial.json'), '-o', built, '--emit=js', '--profile=half-float');
  for (const [target, kind] of [['webgl1', 'webgl'], ['webgl2', 'webgl2']]) {
    const outcome = await page.evaluate(async ({target, kind}) => {
      const kernel = (await import(`/built/polynomial.${target}.mjs`)).default(document.createElement('canvas').getContext(kind));
      const refusal = work => Promise.resolve().then(work).then(() => 'accepted', error => error.message);
      const values = [...kernel.run({x: [0, -1.5, 2049, 2051, 2 ** -14, 0.1]}, {coefficients: [0, 0, 1, 0]})];
      const short = await refusal(() => kernel.run({x: [1]}));
      kernel.dispose();
      return {values, short, disposed: await refusal(() => kernel.run({x: values}))};
    }, {target, kind});
    assert.deepEqual(outcome.values, [0, -1.5, 2048, 2052, 2 ** -14, 0.0999755859375]);
    assert.match(outcome.short, /x takes 6 values, not 1/);
    assert.match(outcome.disposed, /disposed/);
  }
});

test('--emit js is not misled by what others set on its context', async context => {
  const built = scratchFolder();
  const {page, close} = await openPage(built);
  context.after(close);
  glc('build', path.join(programs, 'polynomial.json'), '-o', built, '--emit=js');
  const results = await page.evaluate(async () => {
    const meddling = [
      ['webgl2', gl => gl.enable(gl.RASTERIZER_DISCARD)],
      ['webgl2', gl => gl.bindSampler(0, gl.createSampler())],
      ['webgl2', gl => [gl.PACK_ROW_LENGTH, gl.UNPACK_ROW_LENGTH, gl.PACK_SKIP_ROWS].forEach(name => gl.pixelStorei(name, 9))],
      ['webgl2', gl => [gl.PIXEL_PACK_BUFFER, gl.PIXEL_UNPACK_BUFFER].forEach(target => gl.bindBuffer(target, gl.createBuffer()))],
      ['webgl1', gl => gl.getExtension('ANGLE_instanced_arrays').vertexAttribDivisorANGLE(0, 1)],
      ['webgl1', gl => gl.enableVertexAttribArray(3)],
    ];
    return Promise.all(meddling.map(async ([target, meddle]) => {
      const gl = document.createElement('canvas').getContext(target === 'webgl1' ? 'webgl' : target);
      meddle(gl);
      const kernel = (await import(`/built/polynomial.${target}.mjs`)).createKernel(gl);
      meddle(gl);
      return [...kernel.run({x: [1, 2, 3, 4, 5, 6]}, {coefficients: [0, 0, 1, 0]})];
    }));
  });
  assert.deepEqual(results, Array(6).fill([1, 2, 3, 4, 5, 6]));
});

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

for (const version of [2, 1]) {
  test(`--emit tfjs runs in TensorFlow.js on WebGL ${version}`, async context => {
    const built = scratchFolder();
    const {page, close} = await openPage(built);
    context.after(close);
    await loadTensorFlow(page, version);
    for (const folder of [programs, path.join(root, 'tests/programs/extras')]) {
      for await (const {stem, file, program, target, manifest, inputs, expected} of examples(folder, built, 'frag', `webgl${version}`)) {
        if (program.passes) continue;
        await context.test(stem, async () => {
          glc('build', file, '-o', built, '--emit=tfjs', '--target', target);
          assertMatches(await page.evaluate(async ({stem, textures, inputs}) => {
            const {program, outputDtype, uniformValues} = await import(`/built/${stem}.tfjs.mjs`);
            const tensors = textures.filter(({input}) => input).map(({input, shape}) => tf.tensor(inputs[input], shape));
            const output = tf.backend().compileAndRun(program, tensors, outputDtype, uniformValues);
            return [...tf.engine().makeTensorFromTensorInfo(output).dataSync()];
          }, {stem, textures: manifest.textures, inputs}), expected);
        });
      }
    }
  });

  test(`kernels recorded from a convolutional model on WebGL ${version} pass glc test`, async context => {
    const folder = scratchFolder();
    const {page, close} = await openPage(folder);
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
    for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
    assert.match(glc('test', folder), new RegExp(`^${Object.keys(files).length} passed, 0 failed$`, 'm'));
  });
}

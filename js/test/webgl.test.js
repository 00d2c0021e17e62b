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

for (const version of [2, 1]) {
  test(`--emit tfjs runs in TensorFlow.js on WebGL ${version}`, async context => {
    const built = scratchFolder();
    const {page, close} = await openPage(built);
    context.after(close);
    await loadTensorFlow(page, version);
    for (const folder of [programs, path.join(root, 'tests/programs/extras')]) {
      for await (const {stem, file, program, target, inputs, expected} of examples(folder, built, 'frag', `webgl${version}`)) {
        if (program.passes) continue;
        await context.test(stem, async () => {
          glc('build', file, '-o', built, '--emit=tfjs', '--target', target);
          assertMatches(await page.evaluate(async ({stem, inputs}) => {
            const {program, outputDtype, uniformValues, inputShapes, checkInputs} = await import(`/built/${stem}.tfjs.mjs`);
            const tensors = program.variableNames.map((name, at) => (inputs[name] ? tf.tensor(inputs[name], inputShapes[at]) : tf.zeros(inputShapes[at])));
            checkInputs(tensors);
            const output = tf.backend().compileAndRun(program, tensors, outputDtype, uniformValues);
            return [...tf.engine().makeTensorFromTensorInfo(output).dataSync()];
          }, {stem, inputs}), expected);
        });
      }
    }
  });
}

// GLC_PROGRAMS and GLC_TARGET point this at another folder of programs.
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import path from 'node:path';
import {test} from 'node:test';
import {assertMatches, examples, openPage, root, scratchFolder} from './support.js';

const folders = process.env.GLC_PROGRAMS ? [process.env.GLC_PROGRAMS] : ['programs', 'tests/programs'].map(name => path.join(root, name));

async function runBothWays({stem, inputs}) {
  const {download, kernelOf, upload} = await import('/test/webgpu-page.js');
  const kernel = await kernelOf(stem);
  const buffers = Object.fromEntries(Object.entries(inputs).map(([name, values]) => [name, upload(values)]));
  const [array, output] = [await kernel.run(inputs), await kernel.runToBuffer(buffers)];
  kernel.dispose();
  const floats = await download(output);
  [output, ...Object.values(buffers)].forEach(buffer => buffer.destroy());
  return [[...array], array instanceof Float32Array ? floats : [...array.constructor.from(floats, Math.round)]];
}

for (const folder of folders) {
  test(`WGSL and SPIR-V of ${path.relative(root, folder)}`, async context => {
    const built = scratchFolder();
    const {page, close} = await openPage(built);
    context.after(close);
    let count = 0;
    for await (const {stem, manifest, inputs, expected} of examples(folder, built, 'webgpu,spirv', process.env.GLC_TARGET)) {
      count++;
      await context.test(stem, async () => {
        for (const {spirv} of manifest.compute.steps) execFileSync('spirv-val', ['--target-env', 'vulkan1.1', path.join(built, spirv)]);
        const [ofArrays, ofBuffers] = await page.evaluate(runBothWays, {stem, inputs});
        assertMatches(ofArrays, expected);
        assert.deepEqual(ofBuffers, ofArrays);
      });
    }
    assert.ok(count > 0);
  });
}

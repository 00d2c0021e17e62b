// GLC_PROGRAMS and GLC_TARGET point this at another folder of programs.
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import path from 'node:path';
import {test} from 'node:test';
import {assertMatches, examples, openPage, root, scratchFolder} from './support.js';

const folders = process.env.GLC_PROGRAMS ? [process.env.GLC_PROGRAMS] : ['programs', 'tests/programs'].map(name => path.join(root, name));

for (const folder of folders) {
  test(`WGSL and SPIR-V of ${path.relative(root, folder)}`, async context => {
    const built = scratchFolder();
    const {page, close} = await openPage(built);
    context.after(close);
    let count = 0;
    for await (const {stem, manifest, inputs, expected} of examples(folder, built, 'wgsl,spirv', process.env.GLC_TARGET)) {
      count++;
      await context.test(stem, async () => {
        for (const {spirv} of manifest.compute.steps) execFileSync('spirv-val', ['--target-env', 'vulkan1.1', path.join(built, spirv)]);
        const run = async args => (await import('/test/webgpu-page.js')).run(...args);
        assertMatches(await page.evaluate(run, [manifest, inputs]), expected);
      });
    }
    assert.ok(count > 0);
  });
}

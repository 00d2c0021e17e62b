export default {test: {globals: true, setupFiles: ['glc-toolchain/tfjs']}};

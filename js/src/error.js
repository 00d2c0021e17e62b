/**
 * @typedef {object} Diagnostic
 * @property {'error' | 'warning'} severity
 * @property {string} code
 * @property {string} message
 * @property {string[]} help
 * @property {string} text All of it as the command line shows it, with the code underlined.
 * @property {string | null} target
 * @property {string | null} file
 * @property {number | null} line
 * @property {number | null} column
 * @property {number | null} endLine
 * @property {number | null} endColumn
 * @property {string} [case]
 * @property {number} [codeLine] In `userCode`, counted from 1.
 * @property {number} [codeColumn]
 */

/** @param {Diagnostic} diagnostic */
export const isError = ({severity}) => severity === 'error';

/** @param {Diagnostic[]} diagnostics */
export const describe = diagnostics => diagnostics.map(({text}) => text.trimEnd()).join('\n\n');

/** A command failed. */
export class GlcError extends Error {
  /**
   * @param {number | null} status
   * @param {Diagnostic[]} diagnostics
   * @param {string} [otherOutput] The message, if no diagnostic is an error.
   */
  constructor(status, diagnostics, otherOutput = `glc gave the status ${status}`) {
    super(describe(diagnostics.filter(isError)) || otherOutput);
    this.name = 'GlcError';
    /** glc's exit status, or `null` if it crashed. */
    this.status = status;
    this.diagnostics = diagnostics;
  }
}

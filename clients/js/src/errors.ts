/** A failed call. The message is the `detail` of the server's problem document, where there is one. */
export class LikewiseError extends Error {
  override name = "LikewiseError";

  constructor(
    message: string,
    /** The HTTP status, or 0 if no reply came. */
    readonly status = 0,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** Whether the server refused what was sent, so that sending the same again cannot help. */
export const isRefusal = (error: unknown): boolean =>
  error instanceof LikewiseError && [400, 403, 404, 409, 413, 422].includes(error.status);

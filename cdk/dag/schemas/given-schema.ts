import type * as z from 'zod';
import type { JsonSchema } from '../../../lib/spec/dag';

/** A schema that is JSON Schema already, as Airflow's params are. A trip through zod would lose parts of it. */
export class GivenSchema {
  /** The options that take a schema know one by this field. */
  readonly _zod: unknown = undefined;

  private constructor(readonly json: JsonSchema) {}

  static asZod(json: JsonSchema): z.ZodType {
    return new GivenSchema(json) as unknown as z.ZodType;
  }
}

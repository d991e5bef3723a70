import { dirname, join } from 'node:path';
import { pythonEnvironment } from '../support/tools';

/** A virtual environment with pandas and Pydantic. */
export async function pandasEnvironment(): Promise<string> {
  return dirname(await pythonEnvironment('pandas', join(__dirname, 'requirements.txt')));
}

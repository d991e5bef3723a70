import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Construct } from 'constructs';
import { ValueError } from '../../lib/spec/errors';
import { Container } from '../container/container';
import { Orchestrator } from '../installation/orchestrator';
import { type AirflowDagsProps, readFolder } from './airflow-dags';
import { leftBehind } from './left-behind';

export interface CheckedDag {
  /** Absent for a file that could not be loaded. */
  readonly id?: string;
  readonly file: string;
  readonly state: 'ready' | 'differs' | 'refused';
  readonly refusals: readonly string[];
  readonly differences: readonly string[];
}

export type CheckOptions = Pick<AirflowDagsProps, 'folder' | 'python' | 'exclude'>;

/** Translates a folder in an app that is thrown away. `fault` is what kept the whole folder from being read. */
export function checkAirflowFolder(options: CheckOptions): { dags: CheckedDag[]; notes: string[] } | { fault: string } {
  const outdir = mkdtempSync(join(tmpdir(), 'leeward-check-'));
  try {
    const stack = new Stack(new App({ outdir, autoSynth: false }), 'Check');
    const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'leeward');
    const container = new Container(stack, 'Airflow', { orchestrator, image: ContainerImage.fromRegistry('airflow') });
    const dags = readFolder(new Construct(stack, 'Dags'), { orchestrator, container, ...options }).map(
      ({ report }): CheckedDag => {
        const [refusals, differences] = [report.lines('refusal'), report.lines('difference')];
        const state = refusals.length > 0 ? 'refused' : differences.length > 0 ? 'differs' : 'ready';
        return { id: report.dagId, file: report.place.file, state, refusals, differences };
      },
    );
    return { dags, notes: leftBehind(options.folder) };
  } catch (error) {
    if (error instanceof ValueError) return { fault: error.message };
    throw error;
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}

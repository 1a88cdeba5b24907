<?php

declare(strict_types=1);

/**
 * What is wrong with the rows, the failure store and the number of attempts, once these plans have been worked.
 *
 * @param int $inHand How many jobs kills and cuts may have met.
 * @return list<string>
 */
function judgeTables(QueueApplication $application, array $plans, Ledger $ledger, int $inHand): array
{
    [$faults, $repeats] = [[], []];
    $rows = array_count_values($application->rows());
    $failed = array_count_values($application->failed());
    while (($plan = array_pop($plans)) !== null) {
        ['id' => $id, 'fails' => $fails] = $plan + ['fails' => 0];
        $planned = [1, QueueJob::FAILS_ONCE => 2, QueueJob::FAILS_ALWAYS => QueueApplication::TRIES][$fails];
        $succeeds = $fails !== QueueJob::FAILS_ALWAYS;
        $found = [
            'attempts' => $ledger->attempts[$id] ?? 0,
            'first rows' => $rows["{$id} began"] ?? 0,
            'last rows' => $rows["{$id} saw {$id}"] ?? 0,
            'failures' => $failed[$id] ?? 0,
        ];
        unset($rows["{$id} began"], $rows["{$id} saw {$id}"]);
        array_push($plans, ...$succeeds ? QueueJob::followUpsOf($plan) : []);
        if (array_values($found) === [$planned, (int) $succeeds, (int) $succeeds, (int) !$succeeds]) {
            continue;
        }
        // Stock workers too take a job off the queue before they store its failure.
        $isSound = $found['first rows'] === $found['last rows'] && $found['last rows'] > 0 === $succeeds;
        if ($isSound && $found['attempts'] > 0 && $inHand > 0) {
            $repeats[] = $id;
        } else {
            $faults[] = "job {$id}: " . json_encode($found);
        }
    }
    // A job that runs twice also sends its follow-up twice.
    if (count($repeats) > (2 * $inHand)) {
        $faults[] = count($repeats) . " jobs were repeated, but only {$inHand} can have been in hand";
    }

    return [...$faults, ...array_map(static fn($row): string => "a wrong row: {$row}", array_keys($rows))];
}

<?php

declare(strict_types=1);

namespace Bench\Workload;

use FastCgiRequest;
use RuntimeException;

/** Asks php-fpm for a page over and over, one request at a time. */
final class Visitor
{
    /**
     * @param array<string, scalar> $query Its token counts up.
     * @return array{times: non-empty-list<float>} Milliseconds for each request. It goes on until both limits are met.
     */
    public static function visit(string $address, string $script, array $query, int $requests, int $seconds): array
    {
        for ($times = []; count($times) < $requests || array_sum($times) < ($seconds * 1000); $query['token']++) {
            $start = hrtime(true);
            $response = new FastCgiRequest($address, $script, $query);
            $body = $response->body();
            $times[] = (hrtime(true) - $start) / 1e6;
            $report = json_decode($body, true);
            if (($report['wrong'] ?? null) !== [] || count($report['done']) !== count($report['parts'])) {
                throw new RuntimeException("the page gave {$body} {$response->errors()}");
            }
        }
        return ['times' => $times];
    }
}

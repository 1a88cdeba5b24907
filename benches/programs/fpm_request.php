<?php

declare(strict_types=1);

// A request that never uses the scheduler: that many socket writes and reads, and the worker's process id.

$roundTrips = (int) $_GET['round_trips'];
if ($roundTrips > 0) {
    [$left, $right] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
    for ($i = 0; $i < $roundTrips; $i++) {
        fwrite($left, 'x');
        fread($right, 1);
    }
}
echo getmypid();

<?php

declare(strict_types=1);

return [
    // The most connections that one worker opens to each MySQL, MariaDB or PostgreSQL server. With 1, queries take turns.
    'pool' => 8,

    // Other sizes, by the connection's name: 'reports' => 2.
    'pools' => [],
];

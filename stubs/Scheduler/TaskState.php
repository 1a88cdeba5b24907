<?php

declare(strict_types=1);

namespace Scheduler;

enum TaskState
{
    /** Queued to start or to go on. */
    case Ready;
    case Running;
    /** Parked in a wait. */
    case Waiting;
    case Succeeded;
    case Failed;
    /** It was cancelled, and ended with {@see CancelledError}. */
    case Cancelled;
}

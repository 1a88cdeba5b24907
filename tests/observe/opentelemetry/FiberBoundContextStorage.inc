<?php
namespace OpenTelemetry\Context;

final class FiberBoundContextStorage
{
    public function __construct(private \WeakMap $stacks = new \WeakMap()) {}

    public function current(): Context
    {
        $stack = $this->stackOf(\Fiber::getCurrent());
        if ($stack->isEmpty() && \Fiber::getCurrent()) {
            self::triggerNotInitializedFiberContextWarning();
            $stack = $this->stackOf(null);
        }
        return $stack->isEmpty() ? new Context() : $stack->top();
    }

    public function attach(Context $context): object
    {
        ($stack = $this->stackOf(\Fiber::getCurrent()))->push($context);
        return new class ($stack) {
            public function __construct(private \SplStack $stack) {}
            public function detach(): void { $this->stack->pop(); }
        };
    }

    private function stackOf(?\Fiber $fiber): \SplStack
    {
        return $this->stacks[$fiber ?? $this] ??= new \SplStack();
    }

    private static function triggerNotInitializedFiberContextWarning(): void
    {
        trigger_error('no context in this Fiber', E_USER_WARNING);
    }
}

<?php

declare(strict_types=1);

namespace Tenter\Laravel;

use Closure;
use Illuminate\Contracts\Support\Arrayable;
use ReflectionFunction;
use ReflectionNamedType;
use ReflectionUnionType;
use Throwable;

/**
 * One callback of the application.
 *
 * The SDK passes an array whatever the callback declares, and turns an exception into no reply,
 * which means no objection. This passes the declared type, and reports the exception.
 */
final class Hook
{
    private const FAILED = 'A hook of the application failed.';

    public function __construct(private readonly string $name, private readonly Closure $callback)
    {
    }

    /** @param array<string, mixed> $invocation */
    public function __invoke(mixed $input, array $invocation): mixed
    {
        try {
            $type = $this->declaredInput();
            $reply = ($this->callback)($type === null ? $input : $type::fromArray($input), $invocation);
            $reply = $reply instanceof Arrayable ? $reply->toArray() : $reply;
            // Text that is not UTF-8 would fail later, in the SDK, where nobody is told.
            json_encode($reply, JSON_THROW_ON_ERROR);

            return $reply;
        } catch (Throwable $error) {
            try {
                report($error);
            } catch (Throwable) {
                // The refusal must be sent even if the report cannot.
            }

            return $this->failure($error);
        }
    }

    /** @return class-string|null The class of the first parameter, unless that takes an array. */
    private function declaredInput(): ?string
    {
        $type = ((new ReflectionFunction($this->callback))->getParameters()[0] ?? null)?->getType();
        $names = array_map(
            fn ($one) => $one instanceof ReflectionNamedType ? $one->getName() : '',
            $type instanceof ReflectionUnionType ? $type->getTypes() : [$type],
        );
        $classes = array_filter($names, fn (string $name) => method_exists($name, 'fromArray'));

        return in_array('array', $names, true) ? null : array_shift($classes);
    }

    /**
     * tenter reads the first field. The others make a bare runtime refuse too.
     *
     * @return array<string, mixed>
     */
    private function failure(Throwable $error): array
    {
        $cause = ['hookFailed' => mb_scrub($error::class . ': ' . $error->getMessage(), 'UTF-8')];
        // A bare runtime would send the agent back again and again.
        if ($this->name === 'onAgentStop') {
            return $cause;
        }

        return $cause + [
            'decision' => 'block',
            'reason' => self::FAILED,
            'permissionDecision' => 'deny',
            'permissionDecisionReason' => self::FAILED,
            'modifiedTransformedPrompt' => self::FAILED,
            'modifiedResult' => ['textResultForLlm' => self::FAILED, 'resultType' => 'failure'],
        ];
    }
}

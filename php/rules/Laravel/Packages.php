<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Rules\Rules;

/** Common packages whose state decides which tenant's data is used, what a user may do, and what is audited. */
final class Packages
{
    public static function define(Rules $rules): void
    {
        Laravel::selects($rules->class('Spatie\Permission\DefaultTeamResolver'), ['?setPermissionsTeamId'], '?teamId');
        Laravel::selects($rules->class('Spatie\Permission\PermissionRegistrar'), ['?setPermissionsTeamId'], '?teamId');
        foreach (['Spatie\Activitylog', 'Spatie\Activitylog\Support'] as $namespace) {
            Laravel::selects($rules->class("{$namespace}\\ActivityLogStatus"), ['?enable', '?disable'], '?enabled');
            Laravel::selects(
                $rules->class("{$namespace}\\CauserResolver"),
                ['?setCauser', '?withCauser', '?resolveUsing'],
                '?causerOverride',
                '?resolverOverride',
            );
        }

        $rules->class('Stancl\Tenancy\Tenancy')->instances('?tenant', '?initialized', '?initializedBootstrappers');
        foreach (['CacheTenancy', 'CacheTags', 'FilesystemTenancy', 'RedisTenancy'] as $name) {
            $rules->class("Stancl\\Tenancy\\Bootstrappers\\{$name}Bootstrapper")->instances(
                '?originalCache',
                '?originalPrefixes',
                '?originalDisks',
            );
        }
        // It sets the tenant's prefix on the clients, so the task needs its own.
        $rules->class(
            'Stancl\Tenancy\Bootstrappers\RedisTenancyBootstrapper',
        )->before('?bootstrap', static function (): void {
            foreach (Own::isSelecting() ? (array) config('tenancy.redis.prefixed_connections') : [] as $name) {
                app('redis')->purge($name);
            }
        });
    }
}

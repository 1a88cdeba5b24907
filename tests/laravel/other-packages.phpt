--TEST--
Laravel: the tenant of stancl/tenancy, and the team and audit switches of Spatie's packages, are a task's own (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

// Debian has none of these packages. These stand-ins have their names.
namespace Spatie\Permission {
    class DefaultTeamResolver
    {
        public ?int $teamId = null;

        public function setPermissionsTeamId(int $id): void
        {
            $this->teamId = $id;
        }
    }
}

namespace Spatie\Activitylog\Support {
    class ActivityLogStatus
    {
        public bool $enabled = true;

        public function disable(): void
        {
            $this->enabled = false;
        }
    }

    class CauserResolver
    {
        public ?int $causerOverride = null;

        public function setCauser(int $causer): void
        {
            $this->causerOverride = $causer;
        }
    }
}

namespace Stancl\Tenancy {
    class Tenancy
    {
        public ?string $tenant = null;

        public function initialize(string $tenant): void
        {
            $this->tenant = $tenant;
            app(Bootstrappers\RedisTenancyBootstrapper::class)->bootstrap($tenant);
        }
    }
}

namespace Stancl\Tenancy\Bootstrappers {
    class RedisTenancyBootstrapper
    {
        public function bootstrap(string $tenant): void
        {
            app('redis')->client()->setOption(\Redis::OPT_PREFIX, $tenant);
        }
    }
}

namespace {
    require __DIR__ . '/runs.php';
    install('mysql');

    inTasks('team, causer and logging', function (Closure $run) {
        $team = new Spatie\Permission\DefaultTeamResolver();
        [$status, $causer] = [new Spatie\Activitylog\Support\ActivityLogStatus(), new Spatie\Activitylog\Support\CauserResolver()];
        $read = fn () => [$team->teamId, $causer->causerOverride, $status->enabled];
        return [$run(jobsFor([1, 2], function (int $id) use ($team, $status, $causer, $read) {
            $team->setPermissionsTeamId($id);
            $causer->setCauser($id);
            $id === 1 && $status->disable();
            meet();
            return $read();
        })), $read()];
    });

    compare('the tenant and its Redis prefix', function (Closure $run) {
        config(['tenancy.redis.prefixed_connections' => ['default']]);
        $tenancy = new Stancl\Tenancy\Tenancy();
        return $run(jobsFor(['acme', 'globex'], fn (string $name) => [
            $tenancy->initialize($name) ?? meet() ?? $tenancy->tenant,
            app('redis')->client()->getOption(Redis::OPT_PREFIX),
        ]));
    });
}
?>
--EXPECT--
team, causer and logging: [[[1,1,false],[2,2,true]],[null,null,true]]
the tenant and its Redis prefix: [["acme","acme"],["globex","globex"]]

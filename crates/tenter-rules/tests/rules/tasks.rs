//! Package scripts, Make targets, just recipes and git aliases are judged by what they run.

use crate::world::{World, git};

#[test]
fn package_scripts_are_followed_with_their_steps() {
    let world = World::new();
    world.put(
        "package.json",
        r#"{"workspaces": ["apps/*"], "scripts": {
            "reset": "scripts/reset.sh", "fresh": "npm run -s reset && npm run build", "all": "run-s build db:*",
            "db:drop": "dropdb shop", "preseed": "dropdb shop", "seed": "node seed.js", "test": "jest", "posttest": "yarn db:drop",
            "build": "rimraf dist && tsc", "again": "npm run again", "psql": "psql -c", "postinstall": "dropdb shop"
        }}"#,
    );
    world.put("scripts/reset.sh", "#!/bin/sh\ndropdb shop\n");
    world.put(
        "apps/api/package.json",
        r#"{"name": "@shop/api", "scripts": {"nuke": "dropdb shop", "reset": "ls"}}"#,
    );
    let stopped = [
        "npm run-script reset",
        "cd src && pnpm fresh",
        "yarn all",
        "bun run seed",
        "npm t",
        "node --run db:drop",
        "npm run psql -- 'DROP TABLE a'",
        "npm ci",
        "npx concurrently npm:build npm:db:drop",
        "npm --prefix apps/api run nuke",
        "npm run nuke -w apps/api",
        "pnpm --filter @shop/api nuke",
        "yarn workspace @shop/api nuke",
        "pnpm -r run nuke",
        "npx turbo run build nuke",
        "docker compose exec app npm run reset",
    ];
    let passed = [
        "npm run build",
        "npm run again",
        "npm run",
        "npm run nuke",
        "npm run seed --ignore-scripts",
        "cd apps/api && npm run reset",
        "bun test",
        "npm install left-pad",
    ];
    world.check("database.drop", &stopped, &passed);
    assert_eq!(
        world.stopped_part("npm run reset").unwrap(),
        "npm run reset → scripts/reset.sh:2 → dropdb shop"
    );
    assert_eq!(
        world.stopped_part("npm run seed").unwrap(),
        "npm run seed → package.json#preseed → dropdb shop"
    );
}

#[test]
fn composer_scripts_are_followed() {
    let world = World::new();
    world.put(
        "composer.json",
        r#"{"scripts": {
            "fresh": ["Composer\\Config::disableProcessTimeout", "@php artisan migrate:fresh"],
            "setup": ["@setup", "@fresh"], "post-update-cmd": "@composer run fresh", "test": "@php artisan test"
        }}"#,
    );
    world.check(
        "database.reset",
        &[
            "composer fresh",
            "composer run-script setup",
            "php composer.phar update",
            "sail composer fresh",
        ],
        &["composer test", "composer install", "composer update --no-scripts"],
    );
}

#[test]
fn make_targets_are_followed_with_their_prerequisites() {
    let world = World::new();
    world.put(
        "Makefile",
        "GIT ?= git\nMODE := --hard\ninclude tools/*.mk\n\n.PHONY: all\nall: clean\n\techo $$HOME\n\nfresh: all \\\n  wipe # both\n\
         wipe:\n\t@-$(GIT) reset \\\n\t  $(MODE)\nclean:\n\t$(RM) -r build $(OBJECTS) $(OUT)/\nnested: ; $(MAKE) -C tools\n\
         loop: loop\n\t$(MAKE) loop\nundo-%:\n\t$(call discard,HEAD)\n",
    );
    world.put("tools/more.mk", "define discard\n\t$(Q)git reset --hard $(1)\nendef\n");
    world.put("tools/Makefile", "first:\n\tgit reset --hard\n");
    world.check(
        "git.reset-hard",
        &[
            "make wipe",
            "make -j 4 clean fresh",
            "make nested",
            "make -C tools",
            "make -f tools/Makefile first",
            "make undo-all",
        ],
        &[
            "make",
            "make clean",
            "make -n wipe",
            "make wipe MODE=--soft",
            "make loop",
            "make missing",
        ],
    );
    assert_eq!(
        world.stopped_part("make fresh").unwrap(),
        "make fresh → Makefile:12 → git reset --hard"
    );
    world.check("files.delete-home", &["make clean OUT=$HOME"], &[]);
}

#[test]
fn a_makefiles_conditions_and_scoped_variables_count() {
    let world = World::new();
    world.put(
        "Makefile",
        "export HOW := --hard\nbuild:\nifdef WIPE\n\tgit reset --hard\nelse ifeq ($(MODE),fresh)\n\tgit reset --hard\nelse\n\techo\nendif\n\
         unsure:\nifeq ($(shell uname),Linux)\n\techo\nelse\n\tgit reset --hard\nendif\n\
         exported:\n\tgit reset $$HOW\nreset:\n\tgit reset $(FLAG)\nhard: FLAG = --hard\nhard: reset\n",
    );
    world.check(
        "git.reset-hard",
        &["make WIPE=1", "MODE=fresh make", "make unsure", "make exported", "make hard"],
        &["make", "make MODE=quick", "make reset", "make exported HOW=--soft"],
    );
}

#[test]
fn just_recipes_are_followed_with_their_dependencies() {
    let world = World::new();
    world.put(
        "justfile",
        "mode := '--hard'\nalias w := wipe\n\n# Builds.\nbuild target='a:b':\n  rm -rf {{out}} {{target}}\n\n[private]\n@wipe:\n  -git reset {{ mode }}\n\n\
         fresh: build (reset '--hard')\nreset how:\n  #!/usr/bin/env bash\n  cd src\n  git reset {{how}}\n",
    );
    world.check(
        "git.reset-hard",
        &["just wipe", "cd src && just w", "just fresh", "just build x wipe", "just reset --hard"],
        &[
            "just",
            "just build wipe",
            "just --dry-run wipe",
            "just mode=--soft wipe",
            "just reset --soft",
        ],
    );
}

#[test]
fn just_modules_and_make_functions_are_followed() {
    let world = World::new();
    world.put("justfile", "mod db\n");
    world.put("db.just", "show:\n  psql -l\nwipe:\n  dropdb shop\n");
    world.put("Makefile", "DROP := $(shell which dropdb || echo dropdb)\nall:\n\t$(foreach name,a b,$(DROP) $(name);)\n");
    world.check("database.drop", &["just db wipe", "just db::wipe", "make"], &["just db"]);
}

#[test]
fn saved_git_aliases_are_followed() {
    let world = World::new();
    git(&world.project, "config alias.back undo");
    git(&world.project, "config alias.status undo");
    std::fs::write(world.home.join(".gitconfig"), "[include]\n\tpath = ~/aliases\n").unwrap();
    let aliases = "[Alias]\n\tundo = reset --hard ; all of it\n\tnuke = \"!f() { git reset \\\"$1\\\"; }; f\"\n\tst = status\n\tself = !git self\n";
    std::fs::write(world.home.join("aliases"), aliases).unwrap();
    world.check(
        "git.reset-hard",
        &["git undo", "git -C src back", "git nuke --hard"],
        &["git st", "git status", "git nuke --soft", "git self"],
    );
}

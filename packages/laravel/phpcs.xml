<?xml version="1.0"?>
<ruleset name="tenter">
  <file>.</file>
  <rule ref="PSR12"/>
  <rule ref="PSR1.Classes.ClassDeclaration.MultipleClasses">
    <exclude-pattern>tests/stand-in.php</exclude-pattern>
  </rule>
  <rule ref="PSR1.Files.SideEffects">
    <exclude-pattern>tests/*</exclude-pattern>
  </rule>
</ruleset>

<!-- Keeps the libraries quiet. -->
<configuration>
  <root level="WARN"/>
</configuration>

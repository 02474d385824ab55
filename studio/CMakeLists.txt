# Bundles Studio into bundle.inc, which src/studio compiles into the programs.
find_program(NPM npm REQUIRED)
set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(work "${CMAKE_CURRENT_BINARY_DIR}")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)

# In the build folder, and without the tools for linting and testing.
add_custom_command(
  OUTPUT installed
  COMMAND "${CMAKE_COMMAND}" -E copy "${here}/package.json" "${here}/package-lock.json" .
  COMMAND "${NPM}" ci --omit=dev --ignore-scripts --no-audit --no-fund --loglevel=error
  COMMAND "${CMAKE_COMMAND}" -E touch installed
  DEPENDS package.json package-lock.json
  COMMENT "Installing Studio's packages")
add_custom_command(
  OUTPUT bundle.inc
  COMMAND "${CMAKE_COMMAND}" -E rm -rf src dist
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "${here}/src" src
  COMMAND node_modules/.bin/esbuild src/app.tsx --bundle --minify --format=esm --jsx=automatic
          --jsx-import-source=preact --log-level=warning --outdir=dist
  COMMAND "${CMAKE_COMMAND}" -E copy src/index.html src/icon.svg dist
  COMMAND "${CMAKE_COMMAND}" -E cat node_modules/preact/LICENSE node_modules/diff/LICENSE > dist/licenses.txt
  COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${work}/dist" -DOUTPUT=bundle.inc -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS installed ${sources} "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  COMMENT "Bundling Studio")
add_custom_target(studio_bundle DEPENDS bundle.inc)
